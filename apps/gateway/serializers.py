"""The bodies of the signed routes that write, and of the list."""

import json
from typing import Any

from rest_framework import serializers

from apps.conversations.listing import CURSOR
from apps.conversations.models import Audience, Rating
from apps.runtime.sending import IfBusy
from apps.streaming.serializers import ReaderRequestSerializer, operation_field
from formation.errors import Refusal
from formation.fields import Base64Field, IdField, TextField, WholeNumberField
from formation.json_body import parse_storable_object
from formation.limits import (
    COMMENT_CHARACTERS,
    CONTEXT_BYTES,
    FILE_NAME_CHARACTERS,
    FILES_PER_MESSAGE,
    ID_CHARACTERS,
    TEXT_CHARACTERS,
    TITLE_CHARACTERS,
)

_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}


def _one_of(values: list[str], **options: Any) -> serializers.ChoiceField:
    *others, last = map(json.dumps, values)
    message = f"Must be {', '.join(others)} or {last}."
    return serializers.ChoiceField(values, error_messages={"invalid_choice": message}, **options)


class ContextField(serializers.DictField):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Must be a JSON object.")
        try:
            context = parse_storable_object(json.dumps(data).encode())
        except (Refusal, RecursionError):
            raise serializers.ValidationError(
                "Must not be nested so deeply, or hold NaN or Infinity."
            ) from None
        if len(json.dumps(context, ensure_ascii=False, separators=(",", ":")).encode()) > CONTEXT_BYTES:
            raise serializers.ValidationError(f"Must be at most {CONTEXT_BYTES // 1024} KiB of JSON.")
        return context


class MessageRequestSerializer(ReaderRequestSerializer):
    message_id = IdField(help_text="Unique within the conversation. Repeating a request is safe.")
    text = TextField(
        max_length=TEXT_CHARACTERS,
        allow_blank=True,
        help_text="Needed unless there are `attachments`.",
        **_OPTIONAL,
    )
    attachments = serializers.ListField(
        child=serializers.UUIDField(error_messages={"invalid": "Must be the `attachment_id` of an upload."}),
        max_length=FILES_PER_MESSAGE,
        help_text="Ids of this actor's uploads to this conversation. Needs `attachments`.",
        **_OPTIONAL,
    )
    actor_name = TextField(max_length=ID_CHARACTERS, allow_blank=True, **_OPTIONAL)
    audience = _one_of(Audience.values, **_OPTIONAL)
    replaces = IdField(
        help_text="An earlier `message_id`. That exchange and all later ones are removed. Needs `rewrite`.",
        **_OPTIONAL,
    )
    if_busy = _one_of(
        [choice.value for choice in IfBusy],
        help_text="`queue` by default. `interrupt` needs `commands_enabled`.",
        **_OPTIONAL,
    )

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute of this name already.
        about = "What the app knows, for this run's model and tools. At most 16 KiB."
        return super().get_fields() | {"context": ContextField(help_text=about, **_OPTIONAL)}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "operation" in self.initial_data:
            raise serializers.ValidationError({"operation": "This route takes none."})
        attrs["attachments"] = [str(each) for each in dict.fromkeys(attrs.get("attachments") or [])]
        if not attrs["attachments"]:
            try:
                TextField().run_validation(attrs.get("text", serializers.empty))
            except serializers.ValidationError as error:
                raise serializers.ValidationError({"text": error.detail}) from None
        attrs["text"] = attrs.get("text") or ""
        return {name: value for name, value in attrs.items() if value is not None}


class CancelRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("cancel_run")
    run_id = IdField()


class ListRequestSerializer(serializers.Serializer):
    operation = operation_field("list_conversations")
    actor_id = IdField()
    limit = WholeNumberField(min_value=1, max_value=200, help_text="50 by default.", **_OPTIONAL)
    cursor = serializers.RegexField(
        CURSOR, error_messages={"invalid": "Must be the `next` of an earlier list."}, **_OPTIONAL
    )
    key_prefix = IdField(allow_blank=True, help_text="Only keys that start with this.", **_OPTIONAL)


class RenameRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("rename_conversation")
    title = TextField(
        max_length=TITLE_CHARACTERS, allow_blank=True, help_text="An empty one restores the automatic title."
    )


class EraseRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("erase_conversation")


class RespondRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("respond_input")
    input_id = IdField()
    approved = serializers.BooleanField()


class RateRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("rate_message")
    message_id = IdField(max_length=len("reply:") + ID_CHARACTERS, help_text="As in the feed: `reply:q1`.")
    rating = _one_of(Rating.values, allow_null=True, help_text="Null takes it back, with its comment.")
    comment = TextField(
        max_length=COMMENT_CHARACTERS, allow_blank=True, help_text="For operators.", **_OPTIONAL
    )


class UploadRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("upload_attachment")
    name = TextField(max_length=FILE_NAME_CHARACTERS)
    media_type = TextField(
        allow_blank=True, max_length=ID_CHARACTERS, help_text="Ignored: the content decides.", **_OPTIONAL
    )

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute of this name already.
        return super().get_fields() | {
            "data": Base64Field(help_text="The file, of at most 10 MiB, in base64.")
        }


class ReadAttachmentRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("read_attachment")
    attachment_id = IdField()
