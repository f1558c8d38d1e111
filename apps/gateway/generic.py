"""Everything under /generic/: messages and Stop, and the table of all signed routes."""

import json
from typing import Any
from uuid import UUID

from apps.connectors.capabilities import Capability, require
from apps.connectors.signed_requests import Installation, signed_route
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.intake import Incoming
from apps.conversations.models import Audience, Run, disclosable
from apps.gateway import file_routes, reader_routes
from apps.gateway.serializers import CancelRequestSerializer, MessageRequestSerializer
from apps.runtime import sending
from apps.runtime.actions import cancel_run
from apps.streaming import routes
from formation.database import in_thread
from formation.errors import Refusal
from formation.metrics import MESSAGES_ACCEPTED
from formation.plain_http import Exchange, Receive, Scope, Send
from formation.traces import traceparent_to_keep


def _require_commands(installation: Installation) -> None:
    if not installation.commands_enabled:
        raise Refusal(
            403, "commands_disabled", "An operator must turn on commands_enabled for this connection."
        )


@signed_route(MessageRequestSerializer)
async def send_message(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    options = {name: fields.pop(name) for name in ("context", "replaces", "if_busy") if name in fields}
    if "replaces" in options:
        require(Capability.REWRITE, installation.capabilities)
    if fields["attachments"]:
        require(Capability.ATTACHMENTS, installation.capabilities)
    if options.get("if_busy") == sending.IfBusy.INTERRUPT:
        _require_commands(installation)
    accepted = await in_thread(
        sending.send_message,
        agent_id=installation.agent_id,
        connector_id=installation.id,
        incoming=Incoming(**fields, traceparent=traceparent_to_keep(exchange.header(b"traceparent"))),
        **options,
    )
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
    _require_commands(installation)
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
    "/generic/conversations/list": reader_routes.list_own,
    "/generic/conversations/rename": reader_routes.rename,
    "/generic/conversations/erase": reader_routes.erase,
    "/generic/inputs/respond": reader_routes.respond,
    "/generic/messages/rate": reader_routes.rate,
    "/generic/runs/cancel": stop,
    file_routes.UPLOAD_PATH: file_routes.upload,
    "/generic/attachments/read": file_routes.read,
}


async def generic_routes(scope: Scope, receive: Receive, send: Send) -> None:
    if route := _ROUTES.get(scope["path"].rstrip("/")):
        await route(scope, receive, send)
    else:
        refusal = Refusal(404, "not_found", f"The signed routes are {', '.join(_ROUTES)}.")
        await Exchange(scope, receive, send).refuse(refusal)
