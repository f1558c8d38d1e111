"""The Temporal schedule that erases expired ledger bodies."""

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

from apps.runtime.temporal.workflows import RetentionWorkflow

EVERY = timedelta(hours=1)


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
        await client.create_schedule(schedule_id(), schedule)
