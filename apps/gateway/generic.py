"""Everything under /generic/: messages and Stop, beside the streaming app's two routes."""

import json
from typing import Any
from uuid import UUID

from rest_framework import serializers

from apps.connectors.signed_requests import Installation, signed_route
from apps.conversations.intake import Incoming, accept_message, feed_unavailable
from apps.conversations.models import Audience, Run, disclosable
from apps.runtime.actions import cancel_run
from apps.runtime.temporal.client import start_turn
from apps.streaming import routes
from apps.streaming.serializers import ReaderRequestSerializer, operation_field
from formation.database import in_thread
from formation.errors import Refusal
from formation.fields import IdField, TextField
from formation.limits import ID_CHARACTERS, TEXT_CHARACTERS
from formation.metrics import MESSAGES_ACCEPTED
from formation.plain_http import Exchange, Receive, Scope, Send


class MessageRequestSerializer(ReaderRequestSerializer):
    message_id = IdField(help_text="Unique within the conversation. Repeating a request is safe.")
    text = TextField(max_length=TEXT_CHARACTERS)
    actor_name = TextField(max_length=ID_CHARACTERS, required=False, allow_null=True, allow_blank=True)
    audience = serializers.ChoiceField(
        Audience.values,
        required=False,
        allow_null=True,
        error_messages={"invalid_choice": 'Must be "private" or "shared".'},
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "operation" in self.initial_data:
            raise serializers.ValidationError({"operation": "This route takes none."})
        return {name: value for name, value in attrs.items() if value is not None}


class CancelRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("cancel_run")
    run_id = IdField()


@signed_route(MessageRequestSerializer)
async def send_message(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    accepted = await in_thread(
        accept_message,
        agent_id=installation.agent_id,
        connector_id=installation.id,
        incoming=Incoming(**fields),
    )
    if accepted.first_in_line:
        start_turn(accepted.run_id)
    if not accepted.duplicate:
        MESSAGES_ACCEPTED.inc()
    receipt = {
        "message_id": fields["message_id"],
        "run_id": str(accepted.run_id),
        "duplicate": accepted.duplicate,
    }
    await exchange.respond(202, json.dumps(receipt))


@signed_route(CancelRequestSerializer)
async def stop(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    if not installation.commands_enabled:
        raise Refusal(
            403, "commands_disabled", "An operator must turn on commands_enabled for this connection."
        )
    run = await in_thread(_cancel_own_run, installation, fields)
    await exchange.respond(202, json.dumps({"run_id": str(run.id), "status": run.status}))


def _cancel_own_run(installation: Installation, fields: dict[str, Any]) -> Run:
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


_ROUTES = {
    "/generic/events": send_message,
    "/generic/conversations/snapshot": routes.snapshot,
    "/generic/conversations/stream": routes.stream,
    "/generic/runs/cancel": stop,
}


async def generic_routes(scope: Scope, receive: Receive, send: Send) -> None:
    if route := _ROUTES.get(scope["path"].rstrip("/")):
        await route(scope, receive, send)
    else:
        refusal = Refusal(404, "not_found", f"The signed routes are {', '.join(_ROUTES)}.")
        await Exchange(scope, receive, send).refuse(refusal)
