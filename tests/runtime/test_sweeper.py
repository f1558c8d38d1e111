from apps.conversations.intake import Incoming, accept_message
from apps.conversations.models import Run
from apps.runtime.temporal.sweeper import _Rounds


async def test_sweeps_go_round_all_runs_in_bounded_pages_and_pass_over_the_skipped(connector):
    for number in range(6):
        incoming = Incoming(conversation_key=f"chat-{number}", message_id="q1", actor_id="reader", text="Hi")
        accept_message(agent_id=connector.agent_id, connector_id=connector.id, incoming=incoming)
    runs = Run.objects.filter(conversation__connector=connector)
    ids = sorted(run.id for run in runs)
    skipped, pages = ids.pop(1), []

    async def visit(run):
        pages[-1].append(run.id)

    rounds = _Rounds(runs, 2, visit)
    for _ in range(4):
        pages.append([])
        await rounds.visit_page(skipping=[skipped])
    assert pages == [ids[:2], ids[2:4], ids[4:], ids[:2]]
