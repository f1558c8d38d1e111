"""Writes to a conversation. Unless one says otherwise, the caller holds its lock."""

from typing import Any
from uuid import UUID

from apps.agents.models import Agent
from apps.conversations.locking import locked
from apps.conversations.models import Conversation, Message, Provenance, Run


def add_message(conversation: Conversation, **fields: Any) -> Message:
    """At the end of the transcript. `conversation` is the row that was locked."""
    conversation.last_position += 1
    return Message.objects.create(conversation=conversation, position=conversation.last_position, **fields)


def add_run_message(
    run: Run,
    *,
    kind: str,
    key: str,
    text: str,
    format: str = Message.Format.MARKDOWN,
    **fields: Any,
) -> Message:
    return Message.objects.create(
        conversation_id=run.conversation_id,
        position=run.number,
        run=run,
        kind=kind,
        key=key,
        text=text,
        format=format,
        **spoken_by(run.agent, to=run.question.belongs_to) | fields,
    )


def spoken_by(agent: Agent, *, to: str) -> dict[str, Any]:
    return {"role": Message.Role.AGENT, "actor_id": str(agent.pk), "actor_name": agent.name, "belongs_to": to}


def add_provenance(conversation_id: UUID, source_id: UUID) -> None:
    use = Provenance(conversation_id=conversation_id, source_id=source_id)
    Provenance.objects.bulk_create([use], ignore_conflicts=True)


def set_revoked(conversation_id: UUID, *, revoked: bool) -> None:
    """Takes the lock itself."""
    with locked(conversation_id) as conversation:
        conversation.revoked = revoked
        conversation.save(update_fields=["revoked"])
