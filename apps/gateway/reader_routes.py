"""The signed operations behind a sidebar, a confirmation's buttons and a reply's thumbs."""

from datetime import datetime
from typing import Any

from django.core.validators import RegexValidator
from rest_framework import serializers

from apps.connectors.capabilities import Capability
from apps.connectors.signed.authentication import Installation
from apps.connectors.signed.operations import (
    ConversationRequest,
    Document,
    Fields,
    Operation,
    operation_field,
)
from apps.conversations.listing import CURSOR, list_conversations
from apps.conversations.models import Rating
from apps.runtime import reader_actions
from apps.runtime.reader_actions import OwnConversation
from apps.runtime.responding import respond
from apps.streaming.documents import FeedInput
from formation.database import in_thread
from formation.fields import (
    OPTIONAL,
    ExactSerializer,
    IdField,
    JsonField,
    TextField,
    WholeNumberField,
    one_of,
)
from formation.limits import ANSWER_BYTES, COMMENT_CHARACTERS, ID_CHARACTERS, TITLE_CHARACTERS
from formation.plain_http import HttpCall


def _own(installation: Installation, fields: Fields) -> OwnConversation:
    return OwnConversation(
        connector_id=installation.id, key=fields["conversation_key"], actor_id=fields["actor_id"]
    )


class ListRequest(ExactSerializer):
    operation = operation_field("list_conversations")
    actor_id = IdField()
    limit = WholeNumberField(min_value=1, max_value=200, help_text="50 by default.", **OPTIONAL)
    cursor = TextField(
        max_length=ID_CHARACTERS,
        validators=[RegexValidator(CURSOR, "Must be the `next` of an earlier list.")],
        **OPTIONAL,
    )
    key_prefix = IdField(allow_blank=True, help_text="Only keys that start with this.", **OPTIONAL)


class ListedConversation(Document):
    conversation_key: str
    title: str
    """The start of the first message, until it is renamed."""
    created_at: datetime
    updated_at: datetime


class ConversationList(Document):
    conversations: list[ListedConversation]
    next: str | None
    """The `cursor` of the next page."""


@Operation(
    "/generic/conversations/list",
    ListRequest,
    ConversationList,
    capability=Capability.HISTORY,
    in_browser="list",
)
async def list_own_conversations(http: HttpCall, installation: Installation, fields: Fields) -> Fields:
    """List an actor's conversations. Those that the actor may read, the latest activity first."""
    options = {name: fields.get(name) for name in ("key_prefix", "cursor", "limit")}
    return await list_conversations(installation.id, fields["actor_id"], **options)


class RenameRequest(ConversationRequest):
    operation = operation_field("rename_conversation")
    title = TextField(
        max_length=TITLE_CHARACTERS, allow_blank=True, help_text="An empty one restores the automatic title."
    )


@Operation(
    "/generic/conversations/rename",
    RenameRequest,
    capability=Capability.HISTORY,
    refusals={"feed_unavailable": 403},
    in_browser="rename",
)
async def rename_conversation(http: HttpCall, installation: Installation, fields: Fields) -> Fields:
    """Rename a conversation."""
    await in_thread(reader_actions.rename, _own(installation, fields), fields["title"].strip())
    return {}


class EraseRequest(ConversationRequest):
    operation = operation_field("erase_conversation")


@Operation(
    "/generic/conversations/erase",
    EraseRequest,
    capability=Capability.HISTORY,
    refusals={"feed_unavailable": 403},
    in_browser="erase",
)
async def erase_own_conversation(http: HttpCall, installation: Installation, fields: Fields) -> Fields:
    """Erase a conversation. It cancels the runs and removes all text. Repeating it changes nothing."""
    await in_thread(reader_actions.erase, _own(installation, fields))
    return {}


class RespondRequest(ConversationRequest):
    operation = operation_field("respond_input")
    input_id = IdField()
    approved = serializers.BooleanField(
        required=False, help_text="For a confirmation. False declines any kind of input."
    )
    value = JsonField(
        most_bytes=ANSWER_BYTES,
        help_text="A client tool's result, up to 64 KiB, or a sign-in's code.",
        **OPTIONAL,
    )
    error = TextField(max_length=COMMENT_CHARACTERS, required=False, help_text="Why a client tool failed.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        response = {name: attrs.pop(name) for name in ("approved", "value", "error") if name in attrs}
        if len(response) != 1:
            raise serializers.ValidationError({"approved": "Give exactly one of approved, value and error."})
        return attrs | {"response": response}


class InputResult(Document):
    input: FeedInput


@Operation(
    "/generic/inputs/respond",
    RespondRequest,
    InputResult,
    refusals={"capability_disabled": 403, "feed_unavailable": 403, "not_found": 404, "already_decided": 409},
    in_browser="respond",
)
async def respond_input(http: HttpCall, installation: Installation, fields: Fields) -> Fields:
    """Answer an input.

    It needs the capability of the input's kind. Only the actor who asked may answer, and the first answer stands.
    """
    answer = {name: fields[name] for name in ("conversation_key", "actor_id", "input_id", "response")}
    return {"input": (await in_thread(respond, connector_id=installation.id, **answer)).as_input()}


class RateRequest(ConversationRequest):
    operation = operation_field("rate_message")
    message_id = IdField(max_length=len("reply:") + ID_CHARACTERS, help_text="As in the feed: `reply:q1`.")
    rating = one_of(Rating.values, allow_null=True, help_text="Null takes it back, with its comment.")
    comment = TextField(
        max_length=COMMENT_CHARACTERS, allow_blank=True, help_text="For operators.", **OPTIONAL
    )


@Operation(
    "/generic/messages/rate",
    RateRequest,
    refusals={"feed_unavailable": 403, "not_found": 404},
    in_browser="rate",
)
async def rate_message(http: HttpCall, installation: Installation, fields: Fields) -> Fields:
    """Rate a reply."""
    await in_thread(
        reader_actions.rate,
        _own(installation, fields),
        message_id=fields["message_id"],
        rating=fields["rating"] or "",
        comment=fields.get("comment"),
    )
    return {}
