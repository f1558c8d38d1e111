from apps.conversations.models import Run
from apps.runtime.worker.sweeper import _Rounds
from tests.support.ledger import make_run


async def test_sweeps_go_round_all_runs_in_bounded_pages_and_pass_over_the_skipped(connector):
    ids = sorted(make_run(connector).id for _ in range(6))
    skipped, pages = ids.pop(1), []

    async def visit(run):
        pages[-1].append(run.id)

    rounds = _Rounds(Run.objects.filter(conversation__connector=connector), 2, visit)
    for _ in range(4):
        pages.append([])
        await rounds.visit_page(skipping=[skipped])
    assert pages == [ids[:2], ids[2:4], ids[4:], ids[:2]]
