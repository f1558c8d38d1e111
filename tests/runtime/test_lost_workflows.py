"""Temporal loses a run's workflow, or the workflow ends and leaves its run open."""

import socket
from contextlib import suppress

import pytest
from django.db import connection, transaction
from temporalio.service import RPCError

from apps.conversations.fence import Fenced, make_way_for_workflow, take_ownership
from apps.conversations.models import Run
from apps.runtime.temporal.workflows import TURN
from apps.runtime.worker.schedule import schedule_id
from tests.support.cast import update
from tests.support.feed import run_in, text_of
from tests.support.ledger import make_run
from tests.support.provider import Call, Gate, HttpError
from tests.support.waiting import eventually


def test_runs_and_the_schedule_outlast_the_loss_of_temporals_database(stack, reader, provider, source, tools):
    update(source, confirmation_required=["refund"])
    update(reader.connector, capabilities=["confirm"], commands_enabled=True)
    gate, asked = Gate(), []

    def model(body):
        point = body["messages"][1]["content"]
        asked.append(point)
        match point, asked.count(point):
            case "running", 1 | 2 | 3:
                return [HttpError(500, "Down")]
            case "running", 4:
                return [gate, "Stale"]
            case "waiting", 1:
                return [Call("refund", {"query": "order 9"})]
            case "throttled", _ if not is_wiped:
                return [HttpError(429, "Slow down", retry_after=3)]
        return ["Whole"]

    is_wiped, provider.respond = False, model
    readers = {point: reader.but(key=point) for point in ("running", "waiting", "throttled")}
    states = {point: each.snapshot() for point, each in readers.items()}
    runs = {point: each.send(point) for point, each in readers.items()}
    assert gate.reached.wait(45)
    [pending] = eventually(lambda: readers["waiting"].snapshot()["inputs"])
    worker = stack.worker.popen
    stack.wipe_temporal()
    is_wiped = True

    eventually(lambda: has_workflow(stack, runs["waiting"]))
    assert run_in(readers["waiting"].snapshot(), runs["waiting"])["status"] == "waiting_input"
    readers["waiting"].respond(pending["id"], True).raise_for_status()
    for point, each in readers.items():
        with each.subscribe(states[point]) as feed:
            assert feed.until_finished(runs[point])["status"] == "completed"
        assert text_of(states[point], "reply:q1") == "Whole"
    gate.open()
    # The attempt that was lost with the workflow was the fourth, and did not count.
    assert (asked.count("running"), len(tools.called("refund"))) == (5, 1)
    eventually(lambda: temporal_has(stack, lambda client: client.get_schedule_handle(schedule_id())))
    assert worker.poll() is None


def has_workflow(stack, run_id):
    return temporal_has(stack, lambda client: client.get_workflow_handle(f"turn-{run_id}"))


def temporal_has(stack, handle):
    with suppress(RPCError):
        return stack.ask_temporal(lambda client: handle(client).describe())


@pytest.fixture
def run(connector):
    """Uncommitted, so that no worker's sweeper finds it."""
    with transaction.atomic():
        yield make_run(connector, status="running")
        transaction.set_rollback(True)


def test_no_step_of_a_lost_workflow_takes_a_run_from_the_next(run):
    def claim(step, execution=1):
        return take_ownership(Run.objects.get(pk=run.pk), step=step, execution=execution)

    def replace_workflow():
        return make_way_for_workflow(Run.objects.get(pk=run.pk))

    last = 7
    claim(last)
    for _ in range(2):
        seen_by_a_slow_sweeper = Run.objects.get(pk=run.pk)
        first = replace_workflow()
        assert replace_workflow() == first
        with pytest.raises(Fenced):
            claim(last + 1)
        claim(first)
        with pytest.raises(Fenced):
            claim(last + 9_000, execution=50)
        assert make_way_for_workflow(seen_by_a_slow_sweeper) is None
        claim(last := first + 1)


def test_a_fault_that_undoes_the_claim_still_ends_the_run(stack, reader):
    name = f"broken_{reader.connector.id.hex}"
    with reader.lawfully() as feed, connection.cursor() as cursor:
        cursor.execute(
            f"ALTER TABLE conversations_run ADD CONSTRAINT {name} "
            f"CHECK (generation = 0 OR agent_id <> '{reader.connector.agent_id}') NOT VALID"
        )
        try:
            run_id = reader.send()
            assert feed.until_finished(run_id)["error"] == {"code": "internal"}
        finally:
            cursor.execute(f"ALTER TABLE conversations_run DROP CONSTRAINT {name}")
    assert logged(stack, run_id, "a fault in Formation") == 1


def test_a_run_whose_workflows_keep_failing_gets_one_more_and_then_ends(stack, reader):
    name = f"broken_{reader.connector.id.hex}"
    with reader.lawfully() as feed, connection.cursor() as cursor:
        # Its steps can neither claim it nor end it, until the second workflow has failed.
        cursor.execute(
            f"ALTER TABLE conversations_run ADD CONSTRAINT {name} "
            f"CHECK (status = 'queued' OR agent_id <> '{reader.connector.agent_id}') NOT VALID"
        )
        try:
            run_id = reader.send()
            eventually(lambda: logged(stack, run_id, "activity as failed") == 2)
        finally:
            cursor.execute(f"ALTER TABLE conversations_run DROP CONSTRAINT {name}")
        assert feed.until_finished(run_id)["error"] == {"code": "internal"}
    assert logged(stack, run_id, "activity as failed") == 2


def logged(stack, run_id, words):
    return sum(run_id in line and words in line for line in stack.worker.output().splitlines())


def test_a_run_whose_workflow_code_raises_goes_on_in_another(stack, reader, provider, settings):
    provider.script("Done")
    stack.worker.stop()
    run_id = reader.send()
    eventually(lambda: has_workflow(stack, run_id))

    async def replace_with_a_broken_one(client):
        await client.get_workflow_handle(f"turn-{run_id}").terminate()
        queue = settings.FORMATION_TASK_QUEUE
        await client.start_workflow(TURN, args=[], id=f"turn-{run_id}", task_queue=queue)

    stack.ask_temporal(replace_with_a_broken_one)
    stack.worker.start()
    eventually(lambda: run_in(reader.snapshot(), run_id)["status"] == "completed")


def test_the_deploy_check_fails_without_the_namespace_and_warns_without_temporal(database):
    missing = database.manage("check", "--deploy", TEMPORAL_NAMESPACE="mislaid")
    assert missing.returncode == 1 and "formation.E030" in missing.stderr and '"mislaid"' in missing.stderr
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = database.manage("check", "--deploy", TEMPORAL_ADDRESS=f"127.0.0.1:{deaf.getsockname()[1]}")
    assert down.returncode == 0 and "formation.W030" in down.stderr
