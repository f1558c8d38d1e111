"""Finding one actor's words, on any connection."""

from uuid import UUID

from django.db.models import QuerySet

from apps.conversations.models import Message
from apps.conversations.models.message import HAS_ASIDE


def messages_about(actor_id: str) -> QuerySet[Message]:
    """What they wrote, and the notices to them. Each run's messages go with its question."""
    return Message.objects.filter(belongs_to=actor_id, run=None)


def written_by(actor_id: str) -> QuerySet[Message]:
    return messages_about(actor_id).filter(role=Message.Role.USER)


def quoting(actor_id: str) -> QuerySet[Message]:
    """Those with an aside that holds something that the actor wrote. The first condition lets the index serve."""
    return Message.objects.filter(HAS_ASIDE, parts__contains=[{"quotes": [{"actor_id": actor_id}]}])


def conversations_with(actor_id: str) -> set[UUID]:
    own, others = (
        messages.values_list("conversation", flat=True)
        for messages in (messages_about(actor_id), quoting(actor_id))
    )
    return set(own.union(others))
