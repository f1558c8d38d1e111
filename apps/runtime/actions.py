"""What operators, readers and the sweeper may do to a run from outside its turn."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction

from apps.conversations.erased import remember_erased
from apps.conversations.locking import lock, locked
from apps.conversations.models import ACTIVE, UNFINISHED, Conversation, Input, Run, RunError
from apps.runtime.temporal.client import wake_turn
from apps.runtime.tools import inputs
from apps.runtime.tracing import trace_ending
from apps.runtime.turn import finish
from apps.streaming.actions import drop_feed


@contextmanager
def _if_unfinished(run: Run) -> Iterator[bool]:
    with transaction.atomic():
        try:
            lock(run.conversation_id)
            run.refresh_from_db()
        except (Conversation.DoesNotExist, Run.DoesNotExist):
            unfinished = False
        else:
            unfinished = not run.is_finished
        yield unfinished


def cancel_run(run: Run) -> bool:
    """False if it had already ended. The fence stops its worker."""
    with _if_unfinished(run) as unfinished:
        if unfinished:
            finish.stop(run)
    return unfinished


def fail_orphan(run: Run) -> bool:
    """For a run whose workflow has ended, and which would otherwise stay open."""
    with _if_unfinished(run) as unfinished:
        if unfinished:
            finish.fail(run, RunError.INTERNAL)
    return unfinished


def decide_approval(approval: Input, *, approved: bool, user: Any) -> bool:
    """False if it was no longer pending: the first decision stands."""
    with _if_unfinished(approval.run):
        asked = Input.objects.filter(pk=approval.pk, answerer=Input.Answerer.OPERATOR)
        decided = inputs.answer(approval.run, asked, {"approved": approved}, decided_by=user)
        with suppress(Input.DoesNotExist):
            approval.refresh_from_db()
    return decided


def erase_conversation(conversation_id: UUID) -> None:
    """Remove it with its runs, ledgers, deliveries and feed. A worker on one of its runs is fenced out."""
    with suppress(Conversation.DoesNotExist), locked(conversation_id) as conversation:
        for run in conversation.runs.filter(status__in=UNFINISHED):
            trace_ending(run)
            if run.status in ACTIVE:
                transaction.on_commit(partial(wake_turn, run.id))
        remember_erased(conversation, conversation.messages.all())
        drop_feed(conversation)
        conversation.delete()
