"""The Temporal schedule that erases expired ledger bodies."""

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    SchedulePolicy,
    ScheduleSpec,
)
from temporalio.service import RPCError

from apps.runtime.temporal.client import CALL_SECONDS
from apps.runtime.temporal.workflows import RetentionWorkflow
from formation.loops import next_round_retries

logger = logging.getLogger(__name__)

EVERY = timedelta(hours=1)
CHECK_SECONDS = 10


def schedule_id() -> str:
    return f"{settings.FORMATION_TASK_QUEUE}-retention"


async def ensure_schedule(client: Client) -> None:
    start = ScheduleActionStartWorkflow(
        RetentionWorkflow.run, id=schedule_id(), task_queue=settings.FORMATION_TASK_QUEUE
    )
    schedule = Schedule(
        action=start,
        spec=ScheduleSpec(intervals=[ScheduleIntervalSpec(every=EVERY)]),
        policy=SchedulePolicy(catchup_window=EVERY),
    )
    with suppress(ScheduleAlreadyRunningError):
        await client.create_schedule(schedule_id(), schedule, rpc_timeout=timedelta(seconds=CALL_SECONDS))
        logger.info("Created the schedule %s, which Temporal did not have", schedule_id())


async def keep_schedule(client: Client) -> None:
    """Temporal may lose its state while workers keep running."""
    while True:
        await asyncio.sleep(CHECK_SECONDS)
        with next_round_retries("Putting back the schedule"):
            try:
                await ensure_schedule(client)
            except RPCError as error:
                logger.warning("The schedule was not checked, as Temporal answered %s", error.status.name)
