"""One step of a turn. The workflow repeats it until the run has ended."""

import logging
from collections.abc import Callable
from uuid import UUID

from apps.conversations.fence import Fence, Fenced
from apps.conversations.models import Attachment
from apps.runtime.temporal.workflows import CARRY_ON, DONE, Next
from apps.runtime.tools.execute import run_calls
from apps.runtime.tools.sessions import close_sessions
from apps.runtime.turn.attempts import ModelRequest
from apps.runtime.turn.claim import AHEAD, Execution, claim_run, fail_for_fault
from apps.runtime.turn.fence_watch import FenceWatch
from apps.runtime.turn.model_call import ModelCall
from apps.runtime.turn.moves import go_on
from apps.runtime.turn.opening import Preparation
from apps.runtime.turn.outcome import record_outcome
from apps.runtime.turn.probing import probe
from apps.streaming.writer import Writer
from apps.tools.turn_sessions import TurnSessions
from formation.database import Outage, in_thread, persistently
from formation.logs import log_ids

logger = logging.getLogger(__name__)


async def run_step(
    run_id: UUID,
    execution: Execution,
    *,
    writer: Writer,
    fences: FenceWatch,
    may_go_on: Callable[[], bool],
    summarize: Callable[[UUID], None],
) -> Next:
    """Claim the run, and make its moves until it must wait or has ended."""
    sessions = TurnSessions(run_id)
    may_have_sessions, summarizes = execution != AHEAD, False
    try:
        claimed = await in_thread(claim_run, run_id, execution)
        if isinstance(claimed, Next):
            return claimed
        fence, move = claimed
        with log_ids(conversation_id=fence.conversation_id):
            async with fences.watching(fence):
                while not isinstance(move, Next):
                    prepared = None
                    if isinstance(move, Preparation):
                        prepared = await move.carry_out(fence)
                    elif isinstance(move, ModelRequest):
                        summarizes = move.summarizes
                        move = await _ask(fence, move, writer)
                        # Going on here spares the turn a trip through Temporal.
                        if move != CARRY_ON or not may_go_on():
                            break
                    else:
                        may_have_sessions = True
                        await run_calls(move, sessions)
                    move = await in_thread(go_on, fence, prepared)
    except Fenced:
        # If a newer execution has the run, Temporal ignores this one's result.
        move = DONE
    except Outage:
        raise
    except Exception:
        logger.exception("The run fails, because of a fault in Formation")
        await in_thread(fail_for_fault, run_id, execution)
        move = DONE
    # Also after `Fenced`, which the step's own reply may have caused.
    if move == DONE and summarizes:
        summarize(run_id)
    if move == DONE and may_have_sessions:
        await close_sessions(run_id)
    return move


async def _ask(fence: Fence, request: ModelRequest, writer: Writer) -> Next:
    try:
        if request.is_probe:
            return await probe(fence, request)
        async with ModelCall(fence, request, writer) as call:
            return await persistently(record_outcome, fence, request, await call.ask())
    except Attachment.DoesNotExist:
        # Its message was erased a moment ago. If this run is still wanted, its next attempt will not name it.
        return CARRY_ON
