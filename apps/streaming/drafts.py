"""Opening a draft, and reading its committed text back."""

from dataclasses import dataclass
from uuid import UUID

from django.db import connection
from django.db.models import OuterRef, Subquery, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Concat

from apps.conversations.models import Run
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
