"""The start of each step: taking the run from whoever had it."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from apps.conversations.fence import Fence, Fenced, take_ownership
from apps.conversations.locking import wake_readers_later
from apps.conversations.models import RunError, RunStatus
from apps.runtime.models import Attempt
from apps.runtime.temporal.workflows import HEARTBEAT_TIMEOUT, Next
from apps.runtime.turn import finish
from apps.runtime.turn.loading import locked_run
from apps.runtime.turn.moves import Move, next_move


@dataclass(frozen=True)
class Execution:
    """One of Temporal's tries at a step."""

    step: int
    number: int
    outage_since: int
    """The executions from this one on, if any came before, were ended by an outage."""


AHEAD = Execution(step=1, number=0, outage_since=0)
"""A worker's own try at the first step, before the workflow has asked for it. Any of Temporal's is newer."""
# As long as Temporal waits for a heartbeat.
LEASE = HEARTBEAT_TIMEOUT


def claim_run(run_id: UUID, execution: Execution) -> tuple[Fence, Move] | Next:
    """The claim's transaction decides the first move too, so a plain turn needs only one before it asks the model."""
    with locked_run(run_id) as run:
        starting = run.status == RunStatus.QUEUED
        if starting and run.is_behind:
            raise Fenced
        # A second execution means that Temporal has lost whoever had the step.
        if execution.number == 1 and not run.is_finished and run.held_until and run.held_until > run.now:
            return Next(wait_seconds=(run.held_until - run.now).total_seconds())
        lease_lapsed = run.held_until is not None and execution.number == 1
        after_outage = (run.step, run.step_execution) >= (execution.step, execution.outage_since)
        held_until = run.now + LEASE if execution == AHEAD else None
        fence = take_ownership(run, step=execution.step, execution=execution.number, held_until=held_until)
        if not starting and after_outage and not lease_lapsed:
            finish.abandon_attempts(run, "An outage interrupted it.", reason=Attempt.OUTAGE)
        elif not starting:
            finish.abandon_attempts(run, "Its worker was lost.")
        return fence, next_move(run)


def fail_for_fault(run_id: UUID, execution: Execution) -> None:
    """Unless a newer execution has the run. This one may have no fence, if the fault undid its claim."""
    with suppress(Fenced), locked_run(run_id) as run:
        if not run.is_finished and (run.step, run.step_execution) <= (execution.step, execution.number):
            wake_readers_later(run.conversation)
            finish.fail(run, RunError.INTERNAL)
