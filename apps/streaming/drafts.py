"""Opening and withdrawing a draft, and reading its committed text back."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID, uuid4

from django.db import connection
from django.db.models import OuterRef, Subquery, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Concat

from apps.conversations.locking import locked
from apps.conversations.models import Conversation, Run
from apps.streaming.models import Draft, FeedMessage


@dataclass(frozen=True)
class DraftText:
    attempt_id: UUID
    text: str
    disclosable: bool


def open_draft(run: Run, attempt_id: UUID) -> None:
    """Show an empty reply in the place of any earlier attempt's. Call it inside `owning`."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT draft_open_v1(%s, %s, %s)", [run.conversation_id, run.id, attempt_id])


def withdraw_draft(conversation_id: UUID, attempt_id: UUID) -> None:
    """The attempt's text was private. Not fenced: it must go whoever owns the run now, even if that has ended."""
    with suppress(Conversation.DoesNotExist), locked(conversation_id), connection.cursor() as cursor:
        # Under another id, the empty draft refuses any of that text which is still on its way.
        cursor.execute(
            "SELECT draft_open_v1(conversation_id, run_id, %s) FROM streaming_draft "
            "WHERE conversation_id = %s AND attempt_id = %s",
            [uuid4(), conversation_id, attempt_id],
        )
        cursor.execute(
            """UPDATE streaming_feedmessage SET document = jsonb_set(document, '{parts,0,text}', '""') """
            "WHERE conversation_id = %s AND document ->> 'attemptId' = %s",
            [conversation_id, str(attempt_id)],
        )
        cursor.execute("SELECT journal_reset_v1(%s)", [[conversation_id]])


def has_draft(run: Run) -> bool:
    return Draft.objects.filter(pk=run.conversation_id, run_id=run.id).exists()


def read_draft(conversation_id: UUID) -> DraftText | None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT attempt_id, draft_text_v1(attempt_id), conversation_disclosable_v1(conversation_id) "
            "FROM streaming_draft WHERE conversation_id = %s",
            [conversation_id],
        )
        row = cursor.fetchone()
    return DraftText(*row) if row else None


def failed_draft_text() -> Subquery:
    """For a query of finished runs with no reply: the text that each one's draft kept, if it had one."""
    draft = FeedMessage.objects.filter(
        conversation_id=OuterRef("conversation_id"),
        message_id=Concat(Value("reply:"), OuterRef("question__key"), output_field=TextField()),
    )
    return Subquery(draft.values(text=KT("document__parts__0__text")), output_field=TextField())
