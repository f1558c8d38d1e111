"""One step of a turn. The workflow repeats it until the run has ended."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from uuid import UUID

from apps.conversations.fence import Fence, Fenced, owning
from apps.conversations.models import RunError
from apps.runtime.temporal.workflows import CARRY_ON, DONE, Next
from apps.runtime.tools.execute import run_owed_tools
from apps.runtime.tools.sessions import close_sessions
from apps.runtime.turn import finish
from apps.runtime.turn.attempts import begin_attempt
from apps.runtime.turn.claim import Execution, claim_run, open_turn
from apps.runtime.turn.fence_watch import FenceWatch
from apps.runtime.turn.gathering import gather
from apps.runtime.turn.interruptions import MustWait, RunFailed
from apps.runtime.turn.model_call import ModelCall
from apps.runtime.turn.outcome import record_outcome
from apps.streaming.writer import Writer
from apps.tools.turn_sessions import TurnSessions
from formation.database import Outage, in_thread, persistently
from formation.logs import log_ids

logger = logging.getLogger(__name__)


async def run_step(
    run_id: UUID, execution: Execution, *, writer: Writer, fences: FenceWatch, may_go_on: Callable[[], bool]
) -> Next:
    """Claim the run, run the tool calls that are owed, ask the model, and record what came of it.

    While there is more to do at once, it goes round again, which spares the turn a trip through Temporal.
    """
    sessions, may_have_sessions = TurnSessions(run_id), True
    try:
        claimed = await in_thread(claim_run, run_id, execution)
        fence, may_have_sessions = claimed.fence, claimed.may_have_calls
        async with _ending_the_run_on_failure(fence), fences.watching(fence):
            if claimed.must_gather:
                await gather(fence)
            if claimed.must_gather or claimed.sources_to_list:
                await open_turn(fence, claimed.sources_to_list)
            if claimed.may_have_calls:
                await run_owed_tools(fence, sessions)
            request = claimed.first_request or await in_thread(begin_attempt, fence)
            while True:
                async with ModelCall(fence, request, writer) as call:
                    outcome = await call.ask()
                    following = await persistently(record_outcome, fence, request, outcome)
                if following != CARRY_ON or not may_go_on():
                    break
                may_have_sessions = True
                await run_owed_tools(fence, sessions)
                request = await in_thread(begin_attempt, fence)
    except MustWait as wait:
        return Next(wait_seconds=wait.seconds)
    except (Fenced, RunFailed):
        # If a newer execution has the run, Temporal ignores this one's result.
        following = DONE
    if following == DONE and may_have_sessions:
        await close_sessions(run_id)
    return following


@asynccontextmanager
async def _ending_the_run_on_failure(fence: Fence) -> AsyncIterator[None]:
    with log_ids(conversation_id=fence.conversation_id):
        try:
            yield
        except (MustWait, Fenced, Outage):
            raise
        except RunFailed as failure:
            await in_thread(_fail, fence, failure)
            raise
        except Exception:
            logger.exception("The run fails, because of a fault in Formation")
            fault = RunFailed(RunError.INTERNAL)
            await in_thread(_fail, fence, fault)
            raise fault from None


def _fail(fence: Fence, failure: RunFailed) -> None:
    with suppress(Fenced), owning(fence) as run:
        finish.fail(run, failure.error, reason=failure.reason)
