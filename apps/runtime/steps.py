"""The turn's one activity. Each step runs the tool calls that are owed, and then makes one model request."""

import asyncio
import logging
from contextlib import suppress
from uuid import UUID

from temporalio import activity
from temporalio.exceptions import ApplicationError

from apps.conversations.fence import Fence, Fenced, owning
from apps.conversations.models import RunError
from apps.runtime import closing
from apps.runtime.fence_watch import FenceWatch
from apps.runtime.inferring import infer
from apps.runtime.opening import Claim, claim, open_turn
from apps.runtime.tool_work import run_tools
from apps.runtime.workflows import ADVANCE, DONE, Next, Step
from apps.streaming.writer import Writer
from formation.database import UNREACHABLE, in_thread
from formation.logs import log_ids
from formation.metrics import STEPS_RUNNING

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1


class Steps:
    def __init__(self, writer: Writer, fences: FenceWatch) -> None:
        self._writer = writer
        self._fences = fences

    @activity.defn(name=ADVANCE)
    async def advance(self, step: Step) -> Next:
        heartbeats = asyncio.create_task(_keep_beating())
        with log_ids(run_id=step.run_id), STEPS_RUNNING.track_inprogress():
            try:
                claimed = await in_thread(
                    claim, UUID(step.run_id), step=step.number, execution=activity.info().attempt
                )
                return await self._execute(claimed)
            except Fenced:
                # If a newer execution has the run, Temporal ignores this one's result.
                return DONE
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

    async def _execute(self, claimed: Claim) -> Next:
        fence = claimed.fence
        with log_ids(conversation_id=fence.conversation_id):
            try:
                async with self._fences.watching(fence):
                    if claimed.sources_to_list:
                        await open_turn(fence, claimed.sources_to_list)
                    waiting = await run_tools(fence) if claimed.may_have_calls else None
                    return waiting or await infer(fence, self._writer)
            except (Fenced, *UNREACHABLE):
                raise
            except Exception:
                logger.exception("The run fails, because of a fault in Formation")
                await in_thread(_fail, fence)
                return DONE


def _fail(fence: Fence) -> None:
    with suppress(Fenced), owning(fence) as run:
        closing.fail(run, RunError.INTERNAL)


async def _keep_beating() -> None:
    """By the clock and not by the token, because a model can reason in silence for minutes."""
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        activity.heartbeat()
