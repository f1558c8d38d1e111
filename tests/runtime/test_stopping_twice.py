"""A step can be cancelled again while it records its first stop: by its fence, and then by Temporal."""

import asyncio
import gc

import pytest
from django.db import transaction
from django.utils import timezone

from apps.inference.types import AnswerText
from apps.runtime.turn.metering import Meter
from apps.usage import budget
from formation.database import Outage, calls_in_threads
from formation.tasks import shielded
from tests.support.ledger import make_run, request_of


async def leave(work, *, once):
    """Cancels the caller of `work`, and returns the tasks that go on without it."""
    before = asyncio.all_tasks()
    caller = asyncio.create_task(work)
    while not once():
        await asyncio.sleep(0)
    caller.cancel()
    await asyncio.wait([caller])
    assert caller.cancelled()
    return asyncio.all_tasks() - before


async def test_the_attempt_is_still_ended_and_charged(connector):
    run = make_run(connector, actor="ana")
    attempt = run.attempts.create(inference=1, number=1, model="large")
    meter = Meter(request_of(attempt, connector, actor="ana"))
    meter.see(AnswerText("x" * 298))
    with transaction.atomic():
        run.attempts.select_for_update().get()
        going_on = await leave(meter.record_stop(), once=calls_in_threads)
    await asyncio.wait(going_on)
    assert run.attempts.get().status == "abandoned"
    assert budget.spent(connector_id=connector.id, actor_id="ana", day=timezone.now().date()) == 501 + 100


@pytest.mark.parametrize(("failure", "level"), [(Outage, "WARNING"), (KeyError, "ERROR")])
async def test_a_failure_that_nobody_waits_for_is_logged_once(caplog, failure, level):
    began, may_fail = asyncio.Event(), asyncio.Event()

    async def write():
        began.set()
        await may_fail.wait()
        raise failure

    going_on = await leave(shielded(write()), once=began.is_set)
    may_fail.set()
    await asyncio.wait(going_on)
    going_on.clear()
    gc.collect()
    assert [(record.name, record.levelname) for record in caplog.records] == [("formation.tasks", level)]
