"""What the signed routes and webhooks send, for the schema alone. SQL and plain dicts write the real ones."""

from typing import Any

from drf_spectacular.extensions import OpenApiSerializerFieldExtension
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_field
from rest_framework import serializers

from apps.conversations.models import Decision, ErrorReason, Message, Rating, RunError, RunStatus
from formation.limits import MAX_SEQUENCE


def _sequence() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=MAX_SEQUENCE)


class ReceiptSerializer(serializers.Serializer):
    message_id = serializers.CharField()
    run_id = serializers.UUIDField()
    duplicate = serializers.BooleanField(help_text="This repeats an earlier request, and starts nothing.")


class CancellationSerializer(serializers.Serializer):
    run_id = serializers.UUIDField()
    status = serializers.ChoiceField(RunStatus.values)


class ActorSerializer(serializers.Serializer):
    id = serializers.CharField()
    kind = serializers.ChoiceField(["user", "agent"])
    name = serializers.CharField()


class PartSerializer(serializers.Serializer):
    id = serializers.CharField()
    kind = serializers.ChoiceField(["text"])
    text = serializers.CharField()
    format = serializers.ChoiceField(Message.Format.values)
    streaming = serializers.BooleanField()


class FilePartSerializer(serializers.Serializer):
    id = serializers.CharField()
    kind = serializers.ChoiceField(["file"])
    attachmentId = serializers.UUIDField()
    name = serializers.CharField()
    mediaType = serializers.CharField()
    size = serializers.IntegerField(help_text="In bytes.")


@extend_schema_field(
    PolymorphicProxySerializer(
        "AnyPart", {"text": PartSerializer, "file": FilePartSerializer}, resource_type_field_name="kind"
    )
)
class _PartField(serializers.Field):
    pass


class UploadSerializer(serializers.Serializer):
    attachment_id = serializers.UUIDField()
    name = serializers.CharField()
    media_type = serializers.CharField(help_text="As judged by the content.")
    size = serializers.IntegerField(help_text="In bytes.")


class FeedMessageSerializer(serializers.Serializer):
    id = serializers.CharField(help_text="`message:<message_id>`, `reply:<message_id>` or `progress:<id>`.")
    actor = ActorSerializer()
    status = serializers.ChoiceField(["streaming", "complete", "failed"])
    parts = serializers.ListField(child=_PartField(), help_text="The text, and then any files.")
    createdAt = serializers.DateTimeField()
    runId = serializers.UUIDField(required=False, help_text="On the agent's messages.")
    attemptId = serializers.UUIDField(required=False, help_text="On drafts. A retry has a new one.")
    rating = serializers.ChoiceField(Rating.values, required=False, help_text="On a reply that was rated.")


class FailureSerializer(serializers.Serializer):
    code = serializers.ChoiceField(RunError.choices)
    reason = serializers.ChoiceField(ErrorReason.choices, required=False)


class FeedRunSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    status = serializers.ChoiceField(RunStatus.values)
    messageId = serializers.CharField(help_text="The message that it answers.")
    error = FailureSerializer(required=False)


class InputSerializer(serializers.Serializer):
    """A tool call that waits, or waited, for the reader."""

    id = serializers.UUIDField()
    runId = serializers.UUIDField()
    kind = serializers.ChoiceField(["confirmation"])
    status = serializers.ChoiceField(Decision.Status.values)
    tool = serializers.CharField()
    title = serializers.CharField(help_text="The tool's title, or else its name.")
    arguments = serializers.DictField(
        help_text="Written by the model. Empty once the run's bodies are erased."
    )


class InputResultSerializer(serializers.Serializer):
    input = InputSerializer()


class ListedConversationSerializer(serializers.Serializer):
    conversation_key = serializers.CharField()
    title = serializers.CharField(help_text="The start of the first message, until it is renamed.")
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()


class ConversationListSerializer(serializers.Serializer):
    conversations = ListedConversationSerializer(many=True)
    next = serializers.CharField(allow_null=True, help_text="The `cursor` of the next page.")


class SnapshotSerializer(serializers.Serializer):
    conversationId = serializers.CharField()
    sequence = _sequence()
    messages = FeedMessageSerializer(many=True)
    runs = FeedRunSerializer(many=True)
    inputs = InputSerializer(many=True)
    hasMore = serializers.BooleanField(required=False, help_text="Present if `limit` or `before` was sent.")


class MessageUpsertSerializer(serializers.Serializer):
    """Replace the message with this id, keeping its position, or else append it."""

    type = serializers.ChoiceField(["message.upsert"])
    message = FeedMessageSerializer()


class RunUpsertSerializer(serializers.Serializer):
    """Replace the run with this id, or else append it."""

    type = serializers.ChoiceField(["run.upsert"])
    run = FeedRunSerializer()


class InputUpsertSerializer(serializers.Serializer):
    """Replace the input with this id, or else append it."""

    type = serializers.ChoiceField(["input.upsert"])
    input = InputSerializer()


class TextDeltaSerializer(serializers.Serializer):
    """Append to a text part."""

    type = serializers.ChoiceField(["text.delta"])
    messageId = serializers.CharField()
    partId = serializers.CharField()
    delta = serializers.CharField()


@extend_schema_field(
    PolymorphicProxySerializer(
        "FeedChange",
        {
            "message.upsert": MessageUpsertSerializer,
            "run.upsert": RunUpsertSerializer,
            "input.upsert": InputUpsertSerializer,
            "text.delta": TextDeltaSerializer,
        },
        resource_type_field_name="type",
    )
)
class _ChangeField(serializers.Field):
    pass


class FeedEventSerializer(serializers.Serializer):
    """The `data:` of a `formation.event` frame."""

    version = serializers.ChoiceField([1])
    conversationId = serializers.CharField()
    eventId = serializers.UUIDField()
    sequence = _sequence()
    data = _ChangeField()  # type: ignore[assignment]


class _FeedEventJson(serializers.CharField):
    pass


class _FeedEventJsonSchema(OpenApiSerializerFieldExtension):
    target_class = _FeedEventJson

    def map_serializer_field(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        event = auto_schema.resolve_serializer(FeedEventSerializer, direction).ref
        content = {"anyOf": [event, {"const": {}}]}
        return {"type": "string", "contentMediaType": "application/json", "contentSchema": content}


class FrameSerializer(serializers.Serializer):
    """One server-sent event."""

    event = serializers.ChoiceField(["formation.event", "resnapshot"])
    id = serializers.CharField(required=False, help_text="The event's sequence.")
    data = _FeedEventJson(help_text="A `FeedEvent`, or `{}` for `resnapshot`.")  # type: ignore[assignment]


class WebhookSerializer(serializers.Serializer):
    type = serializers.ChoiceField(["reply", "progress", "run_failed", "input"])
    delivery_id = serializers.UUIDField(help_text="The same on every try.")
    conversation_key = serializers.CharField()
    in_reply_to = serializers.CharField(help_text="Your own `message_id`.")
    run_id = serializers.UUIDField()
    text = serializers.CharField()
    error = FailureSerializer(required=False)
    partial_text = serializers.CharField(required=False, help_text="The reply up to the model's token limit.")
    input = InputSerializer(required=False)
