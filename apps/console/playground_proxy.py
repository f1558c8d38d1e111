"""The playground's backend. The server signs, and the actor is the operator who is logged in."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_http_methods

from apps.connectors.models import Connector
from apps.console.playground import actor_id_of, connections_of, key_of
from apps.console.relay import SignedCall
from formation.errors import Refusal, invalid_request
from formation.json_body import parse_object

# What a browser may ask for: the signed route, its operation, and the only fields that the browser chooses.
Operations = Mapping[str, tuple[str, str | None, tuple[str, ...]]]

_OPERATIONS: Operations = {
    # An app keeps `context` from its users, but here the operator plays the app.
    "send": ("events", None, ("message_id", "text", "context", "replaces", "if_busy", "attachments")),
    "snapshot": ("conversations/snapshot", "snapshot_conversation", ("limit", "before")),
    "cancel": ("runs/cancel", "cancel_run", ("run_id",)),
    "list": ("conversations/list", "list_conversations", ("limit", "cursor")),
    "rename": ("conversations/rename", "rename_conversation", ("title",)),
    "erase": ("conversations/erase", "erase_conversation", ()),
    "respond": ("inputs/respond", "respond_input", ("input_id", "approved")),
    "rate": ("messages/rate", "rate_message", ("message_id", "rating", "comment")),
    "read_file": ("attachments/read", "read_attachment", ("attachment_id",)),
}


@require_http_methods(["GET", "POST"])
def proxy(request: HttpRequest, connector_id: UUID, chat: str) -> HttpResponse:
    """A GET is a link to a file, or an image."""
    connector = get_object_or_404(connections_of(request.user), pk=connector_id)
    try:
        if request.method == "GET":
            asked = {"operation": "read_file", "attachment_id": request.GET.get("attachment")}
        else:
            asked = parse_object(request.body)
        call = call_for(asked, _OPERATIONS, user=request.user, connector=connector, chat=chat)
    except Refusal as refusal:
        return JsonResponse(refusal.body, status=refusal.status)
    # The route takes a connection of its own from the same pool.
    connection.close()
    return async_to_sync(call.response)()


def call_for(
    asked: dict[str, Any], operations: Operations, *, user: Any, connector: Connector, chat: str
) -> SignedCall:
    try:
        path, operation, chosen = operations[asked["operation"]]
    except (KeyError, TypeError):
        raise invalid_request(f"operation must be one of {', '.join(operations)}.") from None
    fields = {name: asked[name] for name in chosen if name in asked}
    fields.update(conversation_key=key_of(user, chat), actor_id=actor_id_of(user))
    if operation:
        fields["operation"] = operation
    else:
        fields["actor_name"] = user.get_full_name()[:256] or user.username
    if asked["operation"] == "list":
        fields["key_prefix"] = key_of(user, "")
    return SignedCall(connector, f"/generic/{path}", fields)
