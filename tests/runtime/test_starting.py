"""How a run gets from Send to a worker, and how few trips through Temporal it takes."""

import signal

import pytest
from django.db import connection
from django.db.models.functions import Now

from apps.conversations.fence import Fenced
from apps.conversations.models import Run
from apps.runtime.actions import cancel_run
from apps.runtime.turn.claim import AHEAD, LEASE, Execution, claim_run
from tests.support.cast import unique
from tests.support.feed import Reader
from tests.support.ledger import make_run
from tests.support.provider import Call, Gate
from tests.support.waiting import PATIENCE, eventually


def workers_with_room():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'formation_room_%'")
        return cursor.fetchone()[0]


def start_of(stack, run_id):
    return stack.history_of(run_id).events[0].workflow_execution_started_event_attributes


def steps_of(stack, run_id):
    events = stack.history_of(run_id).events
    return sum(event.HasField("activity_task_scheduled_event_attributes") for event in events)


def test_an_idle_worker_starts_the_run_itself_and_gets_it_at_once(stack, reader, provider):
    provider.respond = lambda body: ["Done"]
    eventually(workers_with_room)

    def started_eagerly():
        start = start_of(stack, reader.but(key=unique("chat")).ask()[0]["id"])
        return start.eager_execution_accepted and start

    assert eventually(started_eagerly).identity.startswith(f"{stack.worker.popen.pid}@")


def test_a_web_process_with_hints_off_starts_the_run(stack, connector, provider):
    provider.script("Done")
    with stack.another_web(FORMATION_LISTEN_DATABASE_URL="") as web:
        run, _ = Reader(web.url, connector).ask()
    assert run["status"] == "completed"
    assert not start_of(stack, run["id"]).eager_execution_accepted


def test_a_run_that_was_offered_to_a_worker_as_it_died_is_still_answered(stack, reader, provider):
    provider.script("Done")
    eventually(workers_with_room)
    stack.worker.send_signal(signal.SIGSTOP)
    run_id = reader.send()
    stack.worker.kill()
    stack.worker.start()
    eventually(lambda: Run.objects.get(pk=run_id).status == "completed")
    assert len(provider.requests) == 1


def test_a_turn_with_a_tool_takes_one_step(stack, reader, provider, source):
    provider.script(Call("lookup", {"query": "tea"}))
    provider.script(Call("begin_answer", {}))
    provider.script("We have 42.")
    run, feed = reader.ask()
    assert feed.deltas() == ["We have 42."]
    assert steps_of(stack, run["id"]) <= 1


def run_ahead(reader, provider, gate):
    """A run that a worker has begun by itself. One that had no room at that moment is answered, and another sent."""

    def send():
        provider.script("We have", gate, " 42.")
        run_id = reader.but(key=unique("chat")).send()
        run = eventually(Run.objects.filter(pk=run_id, status="running").first)
        assert gate.reached.wait(PATIENCE)
        if run.step_execution == 0:
            return run
        cancel_run(run)
        gate.reached.clear()
        return None

    eventually(workers_with_room)
    return eventually(send)


def test_the_activity_adopts_the_step_that_its_worker_has_begun(stack, reader, provider):
    run = run_ahead(reader, provider, gate := Gate())
    eventually(lambda: stack.has_scheduled_a_step(run.pk) and Run.objects.filter(pk=run.pk, held_until=None))
    gate.open()
    eventually(
        lambda: stack.history_of(run.pk).events[-1].HasField("workflow_execution_completed_event_attributes")
    )
    run.refresh_from_db()
    assert (run.status, run.generation, run.attempts.count(), steps_of(stack, run.pk)) == (
        "completed",
        1,
        1,
        1,
    )


def test_an_activity_on_another_worker_waits_for_the_lease_and_then_takes_over(database, connector):
    if database.worker.running:
        database.worker.kill()
    run = make_run(connector, status="queued")
    fence, _ = claim_run(run.pk, AHEAD)
    with pytest.raises(Fenced):
        claim_run(run.pk, AHEAD)
    assert 0 < claim_run(run.pk, Execution(1, 1, 0)).wait_seconds <= LEASE.total_seconds()
    Run.objects.filter(pk=run.pk).update(held_until=Now())
    newer, _ = claim_run(run.pk, Execution(2, 1, 0))
    assert newer.generation == fence.generation + 1
    assert [attempt.error for attempt in run.attempts.all()] == ["Its worker was lost.", ""]


def test_a_run_whose_worker_died_before_starting_its_workflow_is_still_answered(stack, reader, provider):
    provider.respond = lambda body: ["Done"]
    run = run_ahead(reader, provider, Gate())
    stack.worker.kill()
    stack.worker.start()
    stack.time_out_steps(stack.worker, [run.pk])
    eventually(Run.objects.filter(pk=run.pk, status="completed").exists)
    assert [attempt.status for attempt in run.attempts.all()] == ["abandoned", "succeeded"]


def test_a_worker_that_is_stopping_takes_no_offer_and_hands_on_the_rest_of_a_turn(
    stack, reader, provider, source, tools
):
    gate = Gate()
    provider.script(gate, Call("lookup", {"query": "tea"}))
    provider.script("We have 42.")
    run_id = reader.send()
    eventually(lambda: gate.reached.is_set() and workers_with_room())
    stack.worker.send_signal(signal.SIGTERM)
    eventually(lambda: not workers_with_room())
    gate.open()
    assert stack.worker.popen.wait(30) == 0
    assert (len(provider.requests), tools.calls) == (1, [])

    stack.worker.start()
    eventually(lambda: Run.objects.get(pk=run_id).status == "completed")
    assert (len(provider.requests), len(tools.calls)) == (2, 1)
