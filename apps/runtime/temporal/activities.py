"""What Temporal calls. These add heartbeats, and keep every exception's text out of its history."""

import asyncio
import logging
from uuid import UUID

from temporalio import activity
from temporalio.exceptions import ApplicationError

from apps.runtime.retention import erase_batch
from apps.runtime.temporal.workflows import ADVANCE, ERASE_BODIES, Next, Step
from apps.runtime.turn.fence_watch import FenceWatch
from apps.runtime.turn.step import run_step
from apps.streaming.writer import Writer
from formation.database import UNREACHABLE, in_thread
from formation.logs import log_ids
from formation.metrics import STEPS_RUNNING

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1


class TurnActivities:
    def __init__(self, writer: Writer, fences: FenceWatch) -> None:
        self._writer = writer
        self._fences = fences

    @activity.defn(name=ADVANCE)
    async def advance(self, step: Step) -> Next:
        heartbeats = asyncio.create_task(_keep_beating())
        with log_ids(run_id=step.run_id), STEPS_RUNNING.track_inprogress():
            try:
                return await run_step(
                    UUID(step.run_id),
                    number=step.number,
                    execution=activity.info().attempt,
                    writer=self._writer,
                    fences=self._fences,
                )
            except UNREACHABLE:
                logger.warning("Postgres cannot be reached, so the step will be repeated")
                failure = ApplicationError("Postgres cannot be reached")
            except Exception:
                logger.exception("The run could not be claimed or closed")
                failure = ApplicationError("The worker's log has the details", non_retryable=True)
            finally:
                heartbeats.cancel()
        # Outside the handlers, because Temporal stores an exception's causes, whose messages may be private.
        raise failure


async def _keep_beating() -> None:
    """By the clock and not by the token, because a model can reason in silence for minutes."""
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        activity.heartbeat()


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
