"""The playground's backend. The server signs, and the actor is the operator who is logged in."""

import json
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.views.decorators.http import require_http_methods

from apps.connectors.capabilities import Capability
from apps.connectors.models import Connector
from apps.connectors.signed.operations import EVENT_STREAM, Operation
from apps.console.playground import actor_id_of, connections_of, key_of
from apps.console.relay import SignedCall
from apps.gateway.generic import OPERATIONS
from formation.errors import Refusal, invalid_request
from formation.json_body import parse_object
from formation.limits import FILE_BYTES

_IN_BROWSER = {each.in_browser: each for each in OPERATIONS.values() if each.in_browser}
OVER_A_SOCKET = {
    name: each
    for name, each in _IN_BROWSER.items()
    if each.takes_large_body or each.media_type == EVENT_STREAM
}
_BY_VIEW = {name: each for name, each in _IN_BROWSER.items() if name not in OVER_A_SOCKET}
_ALLOWS: dict[str, list[str]] = {
    Capability.HISTORY: ["list", "rename", "erase"],
    Capability.REWRITE: ["replaces"],
    Capability.ATTACHMENTS: ["attachments"],
}


@require_http_methods(["GET", "POST"])
def proxy(request: HttpRequest, connector_id: UUID, chat: str) -> HttpResponse:
    """Speaks as an app's proxy does. A GET asks for the session, or for a file."""
    connector = connections_of(request.user).filter(pk=connector_id).first()
    try:
        if not connector:
            raise Refusal(404, "unauthenticated", "You no longer have access to this connection.")
        if request.method == "GET" and "session" in request.GET:
            return JsonResponse(_session(request, connector))
        if request.method == "GET":
            asked = {"operation": "read_file", "attachment_id": request.GET.get("attachment")}
        else:
            asked = parse_object(request.body)
        is_list = asked.get("operation") == "list"
        call = call_for(asked, _BY_VIEW, user=request.user, connector=connector, chat=chat)
    except Refusal as refusal:
        return JsonResponse(refusal.body, status=refusal.status)
    # The route takes a connection of its own from the same pool.
    connection.close()
    response = async_to_sync(call.response)()
    if is_list and response.status_code == 200:
        page = json.loads(response.content)
        for listed in page["conversations"]:
            listed["conversation_key"] = listed["conversation_key"].removeprefix(key_of(request.user, ""))
        return JsonResponse(page)
    return response


def _session(request: HttpRequest, connector: Connector) -> dict[str, Any]:
    allow = ["rate", "respond", *(name for each in connector.capabilities for name in _ALLOWS.get(each, ()))]
    return {
        "user": actor_id_of(request.user),
        "allow": [*allow, "if_busy"] if connector.commands_enabled else allow,
        "max_file_bytes": FILE_BYTES,
        "headers": {"X-CSRFToken": get_token(request)},
    }


def call_for(
    asked: dict[str, Any], operations: Mapping[str, Operation], *, user: Any, connector: Connector, chat: str
) -> SignedCall:
    """The page chooses all but who is asking, and where. That includes `context`, as the operator plays the app."""
    try:
        operation = operations[asked.pop("operation")]
    except (KeyError, TypeError):
        raise invalid_request(f"operation must be one of {', '.join(operations)}.") from None
    fixed = {
        "operation": operation.name,
        "conversation_key": key_of(user, chat),
        "key_prefix": key_of(user, ""),
        "actor_id": actor_id_of(user),
        "actor_name": user.get_full_name()[:256] or user.username,
        "audience": None,
        "role": None,
    }
    for name in fixed.keys() & asked:
        raise invalid_request(f"{name}: A page cannot send this field.")
    known = {name: value for name, value in fixed.items() if name in operation.fields}
    return SignedCall(connector, operation.path, asked | known)
