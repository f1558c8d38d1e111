"""The signed operations by which an app's backend writes in a conversation, or pauses it. No page may ask for them."""

from rest_framework import serializers

from apps.connectors.capabilities import Capability, require
from apps.connectors.signed.authentication import Installation
from apps.connectors.signed.operations import (
    ConversationRequest,
    Document,
    Fields,
    Operation,
    operation_field,
)
from apps.conversations import posting
from apps.conversations.intake import Incoming
from apps.conversations.models import Message
from apps.gateway.message_routes import Content
from apps.runtime import reader_actions
from formation.database import in_thread
from formation.fields import OPTIONAL, ListField, MomentField, TextField, one_of
from formation.limits import ID_CHARACTERS, MESSAGES_PER_POST
from formation.plain_http import HttpCall


class PostedMessage(Content):
    role = one_of(Message.Role.values, help_text="No reader sees an `app` message.")
    author_name = TextField(max_length=ID_CHARACTERS, allow_blank=True, **OPTIONAL)
    created_at = MomentField(
        help_text="With a time zone. It sets `createdAt`, and never the order.", **OPTIONAL
    )


class PostRequest(ConversationRequest):
    operation = operation_field("post_messages")
    messages = ListField(child=PostedMessage(), allow_empty=False, max_length=MESSAGES_PER_POST)


class Posted(Document):
    posted: int
    duplicates: int
    """How many were there already."""


@Operation(
    "/generic/messages/post",
    PostRequest,
    Posted,
    capability=Capability.POST,
    refusals={"feed_unavailable": 403, "message_conflict": 409, "conversation_unavailable": 409},
)
async def post_messages(http: HttpCall, installation: Installation, fields: Fields) -> Posted:
    """Post messages.

    They are appended, all or none, to a private conversation that need not exist yet. No run starts, and no webhook
    is sent.
    """
    batch = [
        Incoming(
            conversation_key=fields["conversation_key"],
            actor_id=fields["actor_id"],
            actor_name=message.pop("author_name", ""),
            dated_at=message.pop("created_at", None),
            **message,
        )
        for message in fields["messages"]
    ]
    if any(incoming.attachments for incoming in batch):
        require(Capability.ATTACHMENTS, installation.capabilities)
    posted = await in_thread(posting.post_messages, installation.id, batch)
    return {"posted": posted, "duplicates": len(batch) - posted}


class PauseRequest(ConversationRequest):
    operation = operation_field("pause_conversation")
    paused = serializers.BooleanField()


class Paused(Document):
    paused: bool


@Operation(
    "/generic/conversations/pause",
    PauseRequest,
    Paused,
    capability=Capability.HANDOVER,
    refusals={"feed_unavailable": 403},
)
async def pause_conversation(http: HttpCall, installation: Installation, fields: Fields) -> Paused:
    """Pause or resume a conversation. Pausing cancels its unfinished runs, and resuming answers nothing by itself."""
    own = reader_actions.OwnConversation(
        connector_id=installation.id, key=fields["conversation_key"], actor_id=fields["actor_id"]
    )
    await in_thread(reader_actions.pause, own, paused=fields["paused"])
    return {"paused": fields["paused"]}
