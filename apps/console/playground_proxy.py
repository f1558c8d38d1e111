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
from apps.connectors.signed.operations import EVENT_STREAM, Operation
from apps.console.playground import actor_id_of, connections_of, key_of
from apps.console.relay import SignedCall
from apps.gateway.generic import OPERATIONS
from formation.errors import Refusal, invalid_request
from formation.json_body import parse_object

_IN_BROWSER = {each.in_browser: each for each in OPERATIONS.values() if each.in_browser}
OVER_A_SOCKET = {
    name: each
    for name, each in _IN_BROWSER.items()
    if each.takes_large_body or each.media_type == EVENT_STREAM
}
_BY_VIEW = {name: each for name, each in _IN_BROWSER.items() if name not in OVER_A_SOCKET}


@require_http_methods(["GET", "POST"])
def proxy(request: HttpRequest, connector_id: UUID, chat: str) -> HttpResponse:
    """A GET is a link to a file, or an image."""
    connector = get_object_or_404(connections_of(request.user), pk=connector_id)
    try:
        if request.method == "GET":
            asked = {"operation": "read_file", "attachment_id": request.GET.get("attachment")}
        else:
            asked = parse_object(request.body)
        call = call_for(asked, _BY_VIEW, user=request.user, connector=connector, chat=chat)
    except Refusal as refusal:
        return JsonResponse(refusal.body, status=refusal.status)
    # The route takes a connection of its own from the same pool.
    connection.close()
    return async_to_sync(call.response)()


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
