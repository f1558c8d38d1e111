"""Ownership of a run. Temporal may run two executions of a step at once; only the newest may write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from apps.conversations.locking import lock
from apps.conversations.models import ACTIVE, Conversation, Run, RunStatus
from formation.database.compiled import Compiled


@dataclass(frozen=True, kw_only=True)
class Fence:
    conversation_id: UUID
    run_id: UUID
    generation: int


class Fenced(Exception):
    """The run has a newer owner, has ended, or was erased."""


def take_ownership(run: Run, *, step: int, execution: int) -> Fence:
    """Take the run's next generation, starting the run if it is queued. Hold the conversation's lock."""
    if run.is_finished or (step, execution) <= (run.step, run.step_execution):
        raise Fenced
    run.generation += 1
    run.step, run.step_execution = step, execution
    if run.status == RunStatus.QUEUED:
        run.status = RunStatus.RUNNING
    run.save(update_fields=["generation", "step", "step_execution", "status"])
    return Fence(conversation_id=run.conversation_id, run_id=run.id, generation=run.generation)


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
