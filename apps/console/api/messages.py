"""A conversation's messages as operators get them. They come from its feed, in the order that readers see."""

from collections.abc import Iterable
from typing import Any

from django.db.models import F, QuerySet
from rest_framework import serializers

from apps.conversations.models import Conversation, Message, Rating
from apps.streaming.actions import project_if_needed
from apps.streaming.models import FeedMessage


class MessageFileSerializer(serializers.Serializer):
    attachment_id = serializers.UUIDField(source="attachmentId")
    name = serializers.CharField()
    media_type = serializers.CharField(source="mediaType")
    size = serializers.IntegerField()


class MessageSourceSerializer(serializers.Serializer):
    url = serializers.CharField()
    title = serializers.CharField()
    cited = serializers.BooleanField()


class MessageCardSerializer(serializers.Serializer):
    type = serializers.CharField()
    data = serializers.JSONField()  # type: ignore[assignment]


class MessageSerializer(serializers.Serializer):
    id = serializers.CharField(help_text="As in the feed, such as `message:q1` or `reply:q1`.")
    kind = serializers.ChoiceField(Message.Kind.choices)
    role = serializers.ChoiceField([role for role in Message.Role.values if role != Message.Role.APP])
    actor_id = serializers.CharField(help_text="The sender's, the agent's, or `staff`.")
    actor_name = serializers.CharField()
    text = serializers.CharField()
    format = serializers.ChoiceField(Message.Format.choices)
    files = MessageFileSerializer(many=True)
    sources = MessageSourceSerializer(many=True)
    card = MessageCardSerializer(allow_null=True)
    status = serializers.ChoiceField(["complete", "failed"], help_text="A failed answer broke off.")
    run_id = serializers.UUIDField(allow_null=True, help_text="The run that it started, or that wrote it.")
    rating = serializers.ChoiceField(Rating.choices, allow_null=True)
    rating_comment = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()


def messages_of(conversation: Conversation) -> QuerySet[FeedMessage]:
    """All but an answer that is still being written."""
    project_if_needed(conversation)
    messages = FeedMessage.objects.filter(conversation_id=conversation.pk)
    return messages.exclude(document__status="streaming").order_by("position")


def flattened(conversation: Conversation, messages: Iterable[FeedMessage]) -> list[dict[str, Any]]:
    """For `MessageSerializer`, with what is in no feed."""
    documents = [message.document for message in messages]
    rows = conversation.messages.filter(
        kind__in=Message.Kind.values, key__in={document["id"].partition(":")[2] for document in documents}
    ).values("kind", "key", "rating", "rating_comment", started=F("answering_run"))
    stored = {f"{row['kind']}:{row['key']}": row for row in rows}
    return [_flat(each, stored.get(each["id"], {})) for each in documents]


def _flat(document: dict[str, Any], row: Any) -> dict[str, Any]:
    text, *parts = document["parts"]
    return {
        "id": document["id"],
        "kind": document["id"].partition(":")[0],
        "role": document["actor"]["kind"],
        "actor_id": document["actor"]["id"],
        "actor_name": document["actor"]["name"],
        "text": text["text"],
        "format": text["format"],
        "files": [part for part in parts if part["kind"] == "file"],
        "sources": [part for part in parts if part["kind"] == "source"],
        "card": next((part for part in parts if part["kind"] == "data"), None),
        "status": document["status"],
        "run_id": document.get("runId") or row.get("started"),
        "rating": row.get("rating") or None,
        "rating_comment": row.get("rating_comment") or None,
        "created_at": document["createdAt"],
    }
