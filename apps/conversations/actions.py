"""Writes to a conversation. Unless one says otherwise, the caller holds its lock."""

from uuid import UUID

from django.db.models.functions import Now

from apps.conversations.locking import locked
from apps.conversations.models import Conversation, Message, Provenance, Run


def add_agent_message(
    run: Run, *, kind: str, key: str, text: str, format: str, cut_short: bool = False
) -> Message:
    Conversation.objects.filter(pk=run.conversation_id).update(updated_at=Now())
    return Message.objects.create(
        conversation_id=run.conversation_id,
        run=run,
        kind=kind,
        key=key,
        actor_id=str(run.agent_id),
        actor_name=run.agent.name,
        text=text,
        format=format,
        cut_short=cut_short,
    )


def add_provenance(conversation_id: UUID, source_id: UUID) -> None:
    use = Provenance(conversation_id=conversation_id, source_id=source_id)
    Provenance.objects.bulk_create([use], ignore_conflicts=True)


def set_revoked(conversation_id: UUID, *, revoked: bool) -> None:
    """Takes the lock itself."""
    with locked(conversation_id) as conversation:
        conversation.revoked = revoked
        conversation.save(update_fields=["revoked"])
