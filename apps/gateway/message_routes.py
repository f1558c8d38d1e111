"""The signed operations that send a message and stop its answer."""

import asyncio
from typing import Any
from uuid import UUID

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
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.intake import Incoming
from apps.conversations.models import Audience, Message, Run, RunStatus, disclosable
from apps.runtime import sending
from apps.runtime.actions import cancel_run
from apps.runtime.tools.client_tools import read_client_tools
from apps.tools.credentials import Person, code_in, void_if_anothers
from formation.database import in_thread
from formation.errors import Refusal, invalid_request
from formation.fields import OPTIONAL, ExactSerializer, IdField, JsonObjectField, ListField, TextField, one_of
from formation.limits import (
    CLIENT_TOOLS,
    CLIENT_TOOLS_BYTES,
    CONTEXT_BYTES,
    FILES_PER_MESSAGE,
    ID_CHARACTERS,
    TEXT_CHARACTERS,
)
from formation.metrics import MESSAGES_ACCEPTED
from formation.plain_http import HttpCall
from formation.traces import traceparent_to_keep


class ClientTool(ExactSerializer):
    name = TextField(help_text="Up to 64 letters, digits, `_` and `-`.")
    description = TextField(allow_blank=True, **OPTIONAL)
    parameters = JsonObjectField(
        most_bytes=CLIENT_TOOLS_BYTES, help_text="The JSON Schema of its arguments.", **OPTIONAL
    )


class Content(ExactSerializer):
    message_id = IdField(help_text="Unique within the conversation. Repeating a request is safe.")
    text = TextField(
        max_length=TEXT_CHARACTERS,
        allow_blank=True,
        help_text="Needed unless there are `attachments`.",
        **OPTIONAL,
    )
    attachments = ListField(
        child=serializers.UUIDField(error_messages={"invalid": "Must be the `attachment_id` of an upload."}),
        max_length=FILES_PER_MESSAGE,
        help_text="Ids of this actor's uploads to this conversation. Needs `attachments`.",
        **OPTIONAL,
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs["attachments"] = [str(each) for each in dict.fromkeys(attrs.get("attachments") or [])]
        if not (attrs["attachments"] or (attrs.get("text") or "").strip()):
            try:
                TextField().run_validation(attrs.get("text", serializers.empty))
            except serializers.ValidationError as error:
                raise serializers.ValidationError({"text": error.detail}) from None
        attrs["text"] = attrs.get("text") or ""
        return {name: value for name, value in attrs.items() if value is not None}


class MessageRequest(ConversationRequest, Content):
    actor_name = TextField(max_length=ID_CHARACTERS, allow_blank=True, **OPTIONAL)
    role = one_of(
        [Message.Role.USER.value, Message.Role.APP.value],
        help_text="`user` by default. No reader sees an `app` message, so the agent speaks first. It needs `post`.",
        **OPTIONAL,
    )
    audience = one_of(Audience.values, **OPTIONAL)
    replaces = IdField(
        help_text="An earlier `message_id`. That exchange and all later ones are removed. Needs `rewrite`.",
        **OPTIONAL,
    )
    if_busy = one_of(
        [choice.value for choice in sending.IfBusy],
        help_text="`queue` by default. `interrupt` needs `commands_enabled`.",
        **OPTIONAL,
    )
    client_tools = ListField(
        child=ClientTool(),
        max_length=CLIENT_TOOLS,
        help_text="Tools that the page answers, for this run alone. Needs `client_tools`.",
        **OPTIONAL,
    )

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute of this name already.
        about = "What the app knows, for this run's model and tools. At most 16 KiB."
        return super().get_fields() | {
            "context": JsonObjectField(most_bytes=CONTEXT_BYTES, help_text=about, **OPTIONAL)
        }


class Receipt(Document):
    message_id: str
    run_id: UUID | None
    """Null if the conversation was paused."""
    duplicate: bool
    """This repeats an earlier request, and starts nothing."""


@Operation(
    "/generic/events",
    MessageRequest,
    Receipt,
    status=202,
    refusals={
        **dict.fromkeys(["capability_disabled", "commands_disabled", "feed_unavailable"], 403),
        "not_found": 404,
        **dict.fromkeys(["message_conflict", "conversation_busy", "conversation_unavailable"], 409),
        **dict.fromkeys(["too_many_queued", "over_budget"], 429),
    },
    in_browser="send",
)
async def send_message(http: HttpCall, installation: Installation, fields: Fields) -> Receipt:
    """Send a message.

    Answers once the message and its queued run are committed. It is 404 if `replaces` names no earlier message.
    """
    options: Fields = {
        name: fields.pop(name) for name in ("context", "replaces", "if_busy") if name in fields
    }
    if "replaces" in options:
        require(Capability.REWRITE, installation.capabilities)
    if fields.get("role") == Message.Role.APP:
        require(Capability.POST, installation.capabilities)
    if fields["attachments"]:
        require(Capability.ATTACHMENTS, installation.capabilities)
    if Capability.SIGN_IN in installation.capabilities and (code := code_in(fields["text"])):
        await in_thread(
            void_if_anothers, Person(connector_id=installation.id, actor_id=fields["actor_id"]), code
        )
        raise invalid_request(
            "text: That is a sign-in code, so it was not stored. It belongs in the sign-in's field."
        )
    if definitions := fields.pop("client_tools", None):
        require(Capability.CLIENT_TOOLS, installation.capabilities)
        options["client_tools"] = await asyncio.to_thread(read_client_tools, definitions)
    if options.get("if_busy") == sending.IfBusy.INTERRUPT:
        _require_commands(installation)
    accepted = await in_thread(
        sending.send_message,
        agent_id=installation.agent_id,
        connector_id=installation.id,
        incoming=Incoming(**fields, traceparent=traceparent_to_keep(http.header(b"traceparent"))),
        **options,
    )
    if not accepted.duplicate:
        MESSAGES_ACCEPTED.inc()
    return {"message_id": fields["message_id"], "run_id": accepted.run_id, "duplicate": accepted.duplicate}


class CancelRequest(ConversationRequest):
    operation = operation_field("cancel_run")
    run_id = IdField()


class Cancellation(Document):
    run_id: UUID
    status: RunStatus


@Operation(
    "/generic/runs/cancel",
    CancelRequest,
    Cancellation,
    status=202,
    refusals={"commands_disabled": 403, "feed_unavailable": 403},
    in_browser="cancel",
)
async def cancel_own_run(http: HttpCall, installation: Installation, fields: Fields) -> Cancellation:
    """Stop an answer. Needs `commands_enabled`. Repeating it, or cancelling a finished run, changes nothing."""
    _require_commands(installation)
    run = await in_thread(_cancel, installation, fields)
    return {"run_id": run.id, "status": RunStatus(run.status)}


def _cancel(installation: Installation, fields: Fields) -> Run:
    try:
        run = Run.objects.get(
            disclosable("conversation_id"),
            pk=UUID(fields["run_id"]),
            conversation__connector_id=installation.id,
            conversation__key=fields["conversation_key"],
            conversation__audience=Audience.PRIVATE,
            conversation__actor_id=fields["actor_id"],
        )
    except (ValueError, Run.DoesNotExist):
        raise feed_unavailable() from None
    cancel_run(run)
    return run


def _require_commands(installation: Installation) -> None:
    if not installation.commands_enabled:
        raise Refusal(
            403, "commands_disabled", "An operator must turn on commands_enabled for this connection."
        )
