"""The start of each step: taking the run from whoever had it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from apps.conversations.fence import Fence, Fenced, take_ownership
from apps.conversations.line import first_in_line
from apps.conversations.locking import locked
from apps.conversations.models import Conversation, Run, RunError, RunStatus
from apps.runtime.models import Attempt
from apps.runtime.turn import finish
from apps.runtime.turn.moves import Move, next_move
from formation.database.compiled import Compiled


@dataclass(frozen=True)
class Execution:
    """One of Temporal's tries at a step."""

    step: int
    number: int
    outage_since: int
    """The executions from this one on, if any came before, were ended by an outage."""


def claim_run(run_id: UUID, execution: Execution) -> tuple[Fence, Move]:
    """The claim's transaction decides the first move too, so a plain turn needs only one before it asks the model."""
    with _locked_run(run_id) as run:
        starting = run.status == RunStatus.QUEUED
        if starting and first_in_line(run.conversation_id) != run_id:
            raise Fenced
        after_outage = (run.step, run.step_execution) >= (execution.step, execution.outage_since)
        fence = take_ownership(run, step=execution.step, execution=execution.number)
        if not starting and after_outage:
            finish.abandon_attempts(run, "An outage interrupted it.", reason=Attempt.OUTAGE)
        elif not starting:
            finish.abandon_attempts(run, "Its worker was lost.")
        return fence, next_move(run, starting=starting)


def fail_for_fault(run_id: UUID, execution: Execution) -> None:
    """Unless a newer execution has the run. This one may have no fence, if the fault undid its claim."""
    with suppress(Fenced), _locked_run(run_id) as run:
        if not run.is_finished and (run.step, run.step_execution) <= (execution.step, execution.number):
            finish.fail(run, RunError.INTERNAL)


@contextmanager
def _locked_run(run_id: UUID) -> Iterator[Run]:
    try:
        with locked(_conversation_of.get(run_id)) as conversation:
            run = _run.get(run_id)
            run.conversation = conversation
            yield run
    except (Conversation.DoesNotExist, Run.DoesNotExist):
        raise Fenced from None


@Compiled
def _conversation_of(run_id: UUID) -> QuerySet[Run, UUID]:
    return Run.objects.filter(pk=run_id).values_list("conversation_id", flat=True)


@Compiled
def _run(run_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id)
