"""Workers, Temporal and Postgres go away in the middle of a turn."""

import signal

from django.db import connection

from apps.conversations.models import Message, Run
from apps.runtime.models import Attempt, ToolCall
from apps.runtime.prompt.recipe import request_as_sent
from tests.support.feed import message_in, text_of
from tests.support.provider import Call, Gate
from tests.support.provider_steps import running_count
from tests.support.tool_server import held_at
from tests.support.waiting import eventually


def statuses(run_id):
    return list(Attempt.objects.filter(run=run_id).values_list("status", flat=True))


def test_a_worker_killed_around_a_tool_call_never_repeats_an_unsafe_one(
    stack, reader, provider, source, tools
):
    """One kill catches five turns, each at another point."""
    points = {point: Gate() for point in ("before", "during", "during a safe one", "after", "answering")}

    def tool(query):
        return held_at(points[query])() if query.startswith("during") else "done"

    def model(body):
        point = body["messages"][1]["content"]
        stage = ("before", "after", "answering")[
            sum(message["role"] == "tool" for message in body["messages"])
        ]
        held = [points[point]] if point == stage else []
        if stage == "before":
            return [*held, Call("lookup" if "safe" in point else "refund", {"query": point})]
        return [*held, Call("begin_answer", {})] if stage == "after" else ["The ", *held, "answer"]

    tools.behave("refund", tool)
    tools.behave("lookup", tool)
    provider.respond = model
    readers = {point: reader.but(key=point) for point in points}
    states = {point: each.snapshot() for point, each in readers.items()}
    runs = {point: each.send(point) for point, each in readers.items()}
    assert all(gate.reached.wait(45) for gate in points.values())
    eventually(lambda: text_of(readers["answering"].snapshot(), "reply:q1") == "The ")
    stack.worker.kill()
    for gate in points.values():
        gate.open()
    stack.worker.start()

    for point, each in readers.items():
        with each.subscribe(states[point]) as feed:
            assert feed.until_finished(runs[point])["status"] == "completed"
        assert states[point] == each.snapshot()
        assert [message.text for message in Message.objects.filter(run=runs[point])] == ["The answer"]
    assert sorted(call.arguments["query"] for call in tools.called("refund")) == [
        "after",
        "answering",
        "before",
        "during",
    ]
    first, repeated = tools.called("lookup")
    assert first.meta["formation/idempotency_key"] == repeated.meta["formation/idempotency_key"]
    assert ToolCall.objects.get(run=runs["during"], tool="refund").status == "unknown"
    assert "outcome is unknown" in str(request_as_sent(Attempt.objects.filter(run=runs["during"]).last()))
    assert statuses(runs["answering"]) == ["succeeded", "succeeded", "abandoned", "succeeded"]
    assert Attempt.objects.filter(run__in=runs.values()).count() == len(provider.requests)


def test_a_stale_owner_that_wakes_up_changes_nothing(stack, reader, provider):
    stale, fresh = Gate(), Gate()
    provider.script("Old", running_count(9, 1), stale, " and stale")
    provider.script("New", fresh, " and whole")
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "Old")
        stack.worker.send_signal(signal.SIGSTOP)
        try:
            with stack.another_worker():
                # Each poll that the frozen worker left open takes the step once more.
                eventually(lambda: stack.time_out_steps(stack.worker, [run_id]) or fresh.reached.wait(0.5))
                feed.until_text("reply:q1", "New")
                stale.open()
                stack.worker.send_signal(signal.SIGCONT)
                eventually(Attempt.objects.filter(run=run_id, number=1, usage__isnull=False).exists)
                fresh.open()
                feed.until_finished(run_id)
        finally:
            stack.worker.send_signal(signal.SIGCONT)
    assert feed.deltas() == ["Old", "New", " and whole"]
    assert text_of(feed.state, "reply:q1") == "New and whole"
    assert statuses(run_id) == ["abandoned", "succeeded"]


def test_a_deploy_lets_the_answer_finish_and_closes_subscriptions_cleanly(stack, reader, provider):
    gate = Gate()
    provider.script("Before", gate, " and after")
    with reader.subscribe() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "Before")
        stops = stack.worker.output().count("Stopping once")
        stack.worker.send_signal(signal.SIGTERM)
        assert stack.web.stop() == 0
        feed.until_closed()
    eventually(lambda: stack.worker.output().count("Stopping once") > stops)
    gate.open()
    assert stack.worker.popen.wait(45) == 0
    assert Message.objects.get(run=run_id).text == "Before and after"
    assert statuses(run_id) == ["succeeded"]


def test_messages_are_accepted_while_temporal_is_down(stack, reader, provider):
    provider.respond = lambda body: ["Late"]
    stack.temporal.stop()
    with reader.lawfully() as feed:
        runs = [reader.send(message_id=name) for name in ("q1", "q2")]
        # A worker that takes the offer may begin them without Temporal.
        assert [run["id"] for run in reader.snapshot()["runs"]] == runs
        stack.temporal.start()
        assert [feed.until_finished(run)["status"] for run in runs] == ["completed", "completed"]


def test_a_run_whose_workflow_was_terminated_is_closed(stack, reader, provider):
    provider.script("Half", Gate())
    provider.script("Next")
    with reader.lawfully() as feed:
        run_id, later = reader.send(), reader.send(message_id="q2")
        feed.until_text("reply:q1", "Half")
        eventually(lambda: Run.objects.filter(pk=run_id, held_until=None))
        stack.ask_temporal(lambda client: client.get_workflow_handle(f"turn-{run_id}").terminate())
        assert feed.until_finished(run_id)["error"] == {"code": "internal"}
        assert feed.until_finished(later)["status"] == "completed"
    assert (message_in(feed.state, "reply:q1")["status"], text_of(feed.state, "reply:q1")) == (
        "failed",
        "Half",
    )


def test_an_answer_outlives_a_crash_of_postgres(stack, reader, provider):
    gate = Gate()
    provider.script("Before", gate, " and after")
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "Before")
        connection.close()
        stack.postgres.stop("immediate")
        gate.open()
        refused = reader.post("events", message_id="q2", text="Anyone?")
        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "unavailable")
        assert refused.headers["Retry-After"]
        stack.postgres.start()
        assert feed.until_finished(run_id)["status"] == "completed"
    connection.close_pool()
    assert feed.deltas() == ["Before", " and after"]
    assert statuses(run_id) == ["succeeded"]
    assert Run.objects.filter(conversation__connector=reader.connector).count() == 1
