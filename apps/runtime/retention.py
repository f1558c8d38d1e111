"""Erasing the private bodies of runs that ended long ago. Usage, outcomes and ids stay."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Case, Q, Value, When
from django.db.models.functions import Now
from temporalio import activity
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    SchedulePolicy,
    ScheduleSpec,
)
from temporalio.exceptions import ApplicationError

from apps.native.actions import erase_preview_text
from apps.runtime.models import Attempt, ToolCall, Turn
from apps.runtime.workflows import ERASE_BODIES, RetentionWorkflow
from formation.database import in_thread

logger = logging.getLogger(__name__)

EVERY = timedelta(hours=1)
RUNS_PER_BATCH = 200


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


@activity.defn(name=ERASE_BODIES)
async def erase_expired_bodies() -> int:
    erased = 0
    try:
        while batch := await in_thread(erase_batch):
            erased += batch
            activity.heartbeat()
    except Exception:
        logger.exception("Erasing expired bodies failed")
    else:
        return erased
    raise ApplicationError("The worker's log has the details")


@transaction.atomic
def erase_batch() -> int:
    if not settings.FORMATION_RUN_LEDGER_RETENTION_DAYS:
        return 0
    cutoff = Now() - timedelta(days=settings.FORMATION_RUN_LEDGER_RETENTION_DAYS)
    expired = Turn.objects.filter(bodies_erased=False, run__finished_at__lt=cutoff)
    runs = list(expired.order_by("started_at").values_list("pk", flat=True)[:RUNS_PER_BATCH])
    Attempt.objects.filter(run__in=runs).update(
        request=None,
        response=None,
        error_detail="",
        rejection=Case(When(~Q(rejection=""), then=Value("The reply was refused.")), default=Value("")),
    )
    ToolCall.objects.filter(run__in=runs).update(arguments=None, result="")
    erase_preview_text(runs)
    return Turn.objects.filter(pk__in=runs).update(instructions="", tools=[], bodies_erased=True)
