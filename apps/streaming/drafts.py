"""Opening and withdrawing a draft, and reading its committed text back."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID, uuid4

from django.db import connection

from apps.conversations.fence import Fence, Fenced
from apps.conversations.locking import locked
from apps.conversations.models import Conversation, Message, Run
from apps.streaming.models import Draft


@dataclass(frozen=True)
class DraftText:
    attempt_id: UUID
    text: str
    disclosable: bool


def open_draft(run: Run, attempt_id: UUID) -> None:
    """Show an empty reply in the place of any earlier attempt's. Call it inside `owning`."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT draft_open(%s, %s, %s)", [run.conversation_id, run.id, attempt_id])


def open_own_draft(fence: Fence, attempt_id: UUID) -> None:
    """The same in one statement, as first words are waiting for it. It takes the lock, and wakes no reader."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT draft_open_fenced(%s, %s, %s, %s)",
            [fence.conversation_id, fence.run_id, fence.generation, attempt_id],
        )
        if cursor.fetchone() != (True,):
            raise Fenced


def withdraw_draft(conversation_id: UUID, attempt_id: UUID) -> None:
    """The attempt's text was private. Not fenced: it must go whoever owns the run now, even if that has ended."""
    with suppress(Conversation.DoesNotExist), locked(conversation_id), connection.cursor() as cursor:
        # Under another id, the empty draft refuses any of that text which is still on its way.
        cursor.execute(
            "SELECT draft_open(conversation_id, run_id, %s) FROM streaming_draft "
            "WHERE conversation_id = %s AND attempt_id = %s",
            [uuid4(), conversation_id, attempt_id],
        )
        Message.objects.filter(conversation=conversation_id, attempt_id=attempt_id).update(text="")
        cursor.execute("SELECT journal_reset(%s)", [[conversation_id]])


def has_draft(run: Run, attempt_id: UUID) -> bool:
    return Draft.objects.filter(pk=run.conversation_id, attempt_id=attempt_id).exists()


def read_draft(conversation_id: UUID) -> DraftText | None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT attempt_id, draft_text(attempt_id), conversation_disclosable(conversation_id) "
            "FROM streaming_draft WHERE conversation_id = %s",
            [conversation_id],
        )
        row = cursor.fetchone()
    return DraftText(*row) if row else None
