"""All that one person wrote and was told, as one JSON document that is never in memory whole."""

from base64 import b64encode
from collections.abc import AsyncIterator, Iterable, Iterator
from copy import copy
from itertools import chain
from typing import Any

from django.db import connection
from django.db.models import F
from django.http import StreamingHttpResponse
from rest_framework import serializers
from rest_framework.renderers import JSONRenderer

from apps.console.actors.actor import Actor
from apps.console.api.messages import MessageSerializer, flattened, messages_of
from apps.console.api.run_serializers import ClientToolCallSerializer, ConfirmationSerializer, with_inputs
from apps.conversations.attachments import content_of
from apps.conversations.models import Attachment, Conversation, Message, Rating, Run, rating_of_reply
from apps.gateway.models import IgnoredMessage
from apps.usage.reports import totals
from formation.database import in_thread

EXPORTED = "Exported an actor."
"""For the change log, which must not name them."""


class ExportedRunSerializer(serializers.ModelSerializer):
    context = serializers.JSONField(allow_null=True, help_text="What the app sent with the message.")  # type: ignore[assignment]
    confirmations = ConfirmationSerializer(many=True)
    client_tools = ClientToolCallSerializer(many=True)
    rating = serializers.ChoiceField(Rating.choices, allow_null=True)
    rating_comment = serializers.CharField(allow_null=True)

    class Meta:
        model = Run
        fields = read_only_fields = [
            *(
                "id",
                "status",
                "replaced",
                "created_at",
                "context",
                "confirmations",
                "client_tools",
                "rating",
                "rating_comment",
            )
        ]


class HiddenMessageSerializer(serializers.ModelSerializer):
    class Meta:
        model = Message
        fields = read_only_fields = ["kind", "key", "text", "created_at"]


class ExportedConversationSerializer(serializers.ModelSerializer):
    messages = MessageSerializer(many=True, source="exported_messages", help_text="Theirs, and the answers.")
    hidden_messages = HiddenMessageSerializer(
        many=True,
        help_text="What the app told the agent, and the agent's reasons for handing over and private summaries.",
    )
    runs = ExportedRunSerializer(many=True, source="exported_runs")

    class Meta:
        model = Conversation
        fields = read_only_fields = [
            *(
                "id",
                "key",
                "audience",
                "title",
                "revoked",
                "created_at",
                "messages",
                "hidden_messages",
                "runs",
            )
        ]


class ExportedFileSerializer(serializers.ModelSerializer):
    attachment_id = serializers.UUIDField(source="id")
    data = serializers.SerializerMethodField(help_text="In base64.")  # type: ignore[assignment]

    class Meta:
        model = Attachment
        fields = read_only_fields = [
            *("attachment_id", "conversation_key", "name", "media_type", "size", "uploaded_at", "data")
        ]

    def get_data(self, attachment: Attachment) -> str:
        return b64encode(content_of(attachment.pk)).decode()


class ThreadMessageSerializer(serializers.Serializer):
    conversation_key = serializers.CharField()
    actor_name = serializers.CharField(source="author")
    text = serializers.CharField()


class IgnoredMessageSerializer(serializers.ModelSerializer):
    class Meta:
        model = IgnoredMessage
        fields = read_only_fields = ["conversation_key", "message_id", "reason", "created_at"]


class DayOfUsageSerializer(serializers.Serializer):
    day = serializers.DateField()
    runs = serializers.IntegerField(source="run_count")
    input_tokens = serializers.IntegerField(source="tokens_in")
    output_tokens = serializers.IntegerField(source="tokens_out")


class ExportSerializer(serializers.Serializer):
    connector_id = serializers.UUIDField()
    actor_id = serializers.CharField()
    conversations = ExportedConversationSerializer(many=True)
    thread_messages = ThreadMessageSerializer(
        many=True, help_text="Read as the agent was called into a thread."
    )
    files = ExportedFileSerializer(many=True, help_text="With the uploads that no message names.")
    ignored_messages = IgnoredMessageSerializer(many=True, help_text="Their text was never kept.")
    usage = DayOfUsageSerializer(many=True)


def export_response(actor: Actor) -> StreamingHttpResponse:
    pieces = _document(actor)

    async def stream() -> AsyncIterator[bytes]:
        while piece := await in_thread(next, pieces, b""):
            yield piece

    # A slow download must not keep this one from the pool.
    connection.close()
    headers = {"Content-Disposition": 'attachment; filename="actor-export.json"'}
    return StreamingHttpResponse(stream(), content_type="application/json", headers=headers)


def _document(actor: Actor) -> Iterator[bytes]:
    """In the shape of `ExportSerializer`."""
    render: Any = JSONRenderer().render
    fields: Any = ExportSerializer().fields
    lists: dict[str, Iterable[Any]] = {
        "conversations": _conversations(actor),
        "thread_messages": actor.thread_messages(),
        "files": actor.files.order_by("uploaded_at"),
        "ignored_messages": actor.ignored_messages.order_by("created_at"),
        "usage": totals(actor.usage, by="day").order_by("day"),
    }
    yield render({"connector_id": actor.connector.pk, "actor_id": actor.id}).removesuffix(b"}")
    for name, rows in lists.items():
        yield f',"{name}":['.encode()
        for number, row in enumerate(rows):
            yield (b",\n" if number else b"\n") + render(fields[name].child.to_representation(row))
        yield b"]"
    yield b"}\n"


def _conversations(actor: Actor) -> Iterator[Conversation]:
    found = chain(actor.private_conversations, actor.shared_conversations)
    for conversation in sorted(found, key=lambda each: each.created_at):
        # A copy, so that this list does not keep every conversation's text.
        yield _with_their_part(copy(conversation), actor)


def _with_their_part(conversation: Any, actor: Actor) -> Conversation:
    runs = conversation.runs.filter(question__actor_id=actor.id).order_by("number")
    conversation.exported_runs = list(
        runs.annotate(context=F("app_context__value"), **rating_of_reply()).prefetch_related(with_inputs())
    )
    theirs = conversation.messages.filter(belongs_to=actor.id).values_list("kind", "key")
    messages = messages_of(conversation).filter(message_id__in=[f"{kind}:{key}" for kind, key in theirs])
    conversation.exported_messages = flattened(conversation, messages)
    hidden = conversation.messages.filter(belongs_to=actor.id, role=Message.Role.APP)
    conversation.hidden_messages = list(hidden.order_by("position", "pk"))
    return conversation
