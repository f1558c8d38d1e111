"""What a conversation's page shows besides the feed: the pause, hidden messages and replies that have not arrived."""

from typing import Any
from uuid import UUID

from django.db.models import CharField, OuterRef, Q, Subquery, Value
from django.db.models.functions import Concat

from apps.conversations.models import Conversation, Message
from apps.delivery.models import Delivery

_LABELS = {Message.Kind.HANDOVER.value: "The agent's reason for handing over"}


def backstage_of(conversation_id: UUID, limit: int) -> dict[str, Any]:
    return {
        "paused": Conversation.objects.filter(pk=conversation_id, paused_at__isnull=False).exists(),
        "hidden": _hidden(conversation_id, limit),
        "undelivered": _undelivered(conversation_id),
    }


def _hidden(conversation_id: UUID, limit: int) -> list[dict[str, Any]]:
    """In the shape of the feed's messages. Each names the one that it follows, leaving answers aside."""
    messages = Message.objects.filter(conversation=conversation_id, removed=False)
    messages = messages.exclude(kind=Message.Kind.SUMMARY).order_by("-position", "-pk")
    earlier = messages.filter(
        Q(run=None) | Q(role=Message.Role.APP),
        Q(position__lt=OuterRef("position")) | Q(pk__lt=OuterRef("pk")),
        position__lte=OuterRef("position"),
    ).values(name=Concat("kind", Value(":"), "key", output_field=CharField()))
    hidden = messages.filter(role=Message.Role.APP).annotate(after=Subquery(earlier[:1]))[:limit]
    return [
        {
            "id": str(message),
            "after": message.after,
            "actor": {
                "kind": "app",
                "name": f"{_LABELS.get(message.kind, 'The app')} · hidden from the user",
            },
            "status": "complete",
            "createdAt": (message.dated_at or message.created_at).isoformat(),
            "parts": [
                {"kind": "text", "text": message.text, "format": "plain"},
                *(
                    {"kind": "file", "attachmentId": file.attachment_id, "name": file.name}
                    | {"mediaType": file.media_type, "size": file.size}
                    for file in message.files
                ),
            ],
        }
        for message in reversed(hidden)
    ]


def _undelivered(conversation_id: UUID) -> dict[str, dict[str, Any]]:
    """By the message's id in the feed."""
    deliveries = Delivery.objects.filter(conversation=conversation_id, kind=Delivery.Kind.STAFF_MESSAGE)
    unsent = deliveries.exclude(status=Delivery.Status.DELIVERED)
    return {
        f"{Message.Kind.INCOMING}:{key}": {"id": str(pk), "status": status, "error": error}
        for key, pk, status, error in unsent.values_list("message__key", "pk", "status", "error")
    }
