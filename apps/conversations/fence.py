"""Ownership of a run. Temporal may run two executions of a step at once; only the newest may write."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from apps.conversations.locking import lock, locked
from apps.conversations.models import ACTIVE, UNFINISHED, Conversation, Run, RunStatus
from formation.database.compiled import Compiled

# Far more steps than Temporal lets one workflow's history hold.
STEPS_PER_WORKFLOW = 100_000


@dataclass(frozen=True, kw_only=True)
class Fence:
    conversation_id: UUID
    run_id: UUID
    generation: int


class Fenced(Exception):
    """The run has a newer owner, has ended, or was erased."""


def take_ownership(run: Run, *, step: int, execution: int, held_until: datetime | None = None) -> Fence:
    """Take the run's next generation, starting the run if it is queued. Hold the conversation's lock."""
    if run.is_finished or (step, execution) <= (run.step, run.step_execution):
        raise Fenced
    run.generation += 1
    run.step, run.step_execution, run.held_until = step, execution, held_until
    if run.status == RunStatus.QUEUED:
        run.status = RunStatus.RUNNING
    run.save(update_fields=["generation", "step", "step_execution", "held_until", "status"])
    return Fence(conversation_id=run.conversation_id, run_id=run.id, generation=run.generation)


def make_way_for_workflow(run: Run) -> int | None:
    """The step from which a new workflow must count, which is above any that the last one could still send.

    Read `run` before finding its workflow gone. If it has been claimed or has ended since, the answer is None.
    """
    is_unclaimed = run.step_execution == 0
    first = run.step if is_unclaimed else (run.step // STEPS_PER_WORKFLOW + 1) * STEPS_PER_WORKFLOW
    as_read = Run.objects.filter(pk=run.pk, step=run.step, step_execution=run.step_execution)
    with suppress(Conversation.DoesNotExist), locked(run.conversation_id):
        if as_read.filter(status__in=UNFINISHED).update(step=first, step_execution=0):
            return max(first, 1)
    return None


@contextmanager
def owning(fence: Fence) -> Iterator[Run]:
    """A transaction that holds the conversation's lock, entered only by the owner of an open run."""
    with transaction.atomic():
        try:
            conversation = lock(fence.conversation_id)
            run = _owned.get(fence.run_id, fence.generation)
        except (Conversation.DoesNotExist, Run.DoesNotExist):
            raise Fenced from None
        run.conversation = conversation
        yield run


@Compiled
def _owned(run_id: UUID, generation: int) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id, generation=generation, status__in=ACTIVE)
