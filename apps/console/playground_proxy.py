"""The playground's backend. The server signs, and the actor is the operator who is logged in."""

import asyncio
import json
from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from apps.console.access import RECHECK_SECONDS, Watcher
from apps.console.playground import actor_id_of, connections_of, key_of
from apps.console.relay import Message, SignedCall
from formation.database import UNREACHABLE, in_thread
from formation.errors import Refusal, invalid_request
from formation.json_body import parse_object

# What a browser may ask for: the signed route, its operation, and the only fields that the browser chooses.
# An app keeps `context` from its users, but here the operator plays the app.
_OPERATIONS = {
    "send": ("events", None, ("message_id", "text", "context", "replaces", "if_busy")),
    "snapshot": ("conversations/snapshot", "snapshot_conversation", ("limit", "before")),
    "cancel": ("runs/cancel", "cancel_run", ("run_id",)),
    "list": ("conversations/list", "list_conversations", ("limit", "cursor")),
    "rename": ("conversations/rename", "rename_conversation", ("title",)),
    "erase": ("conversations/erase", "erase_conversation", ()),
    "respond": ("inputs/respond", "respond_input", ("input_id", "approved")),
    "rate": ("messages/rate", "rate_message", ("message_id", "rating", "comment")),
}


def _reader(user: Any, chat: str) -> dict[str, str]:
    return {"conversation_key": key_of(user, chat), "actor_id": actor_id_of(user)}


@require_POST
def proxy(request: HttpRequest, connector_id: UUID, chat: str) -> HttpResponse:
    connector = get_object_or_404(connections_of(request.user), pk=connector_id)
    try:
        call = SignedCall(connector, *_translate(request, chat))
    except Refusal as refusal:
        return JsonResponse(refusal.body, status=refusal.status)
    # The route takes a connection of its own from the same pool.
    connection.close()
    return async_to_sync(call.response)()


def _translate(request: HttpRequest, chat: str) -> tuple[str, dict[str, Any]]:
    asked = parse_object(request.body)
    try:
        path, operation, chosen = _OPERATIONS[asked["operation"]]
    except (KeyError, TypeError):
        raise invalid_request(f"operation must be one of {', '.join(_OPERATIONS)}.") from None
    user: Any = request.user
    fields = {name: asked[name] for name in chosen if name in asked} | _reader(user, chat)
    if operation:
        fields["operation"] = operation
    else:
        fields["actor_name"] = user.get_full_name()[:256] or user.username
    if asked["operation"] == "list":
        fields["key_prefix"] = key_of(user, "")
    return f"/generic/{path}", fields


class PlaygroundSocket(AsyncJsonWebsocketConsumer):
    """One response of the signed stream: `{"status", "headers"}`, then each `{"body"}`.

    A browser has six HTTP/1.1 connections to a host, so six open playgrounds would leave the admin none.
    WebSockets do not count towards them.
    """

    _relaying: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        await self.accept()
        self._relaying = asyncio.create_task(self._relay())

    async def disconnect(self, code: int) -> None:
        if self._relaying:
            self._relaying.cancel()

    async def receive(self, *args: Any, **options: Any) -> None:
        """It takes no commands."""

    async def _relay(self) -> None:
        try:
            call, watcher = await in_thread(self._prepare, **self.scope["url_route"]["kwargs"])
            await self._stream_while_allowed(call, watcher)
        except Refusal as refusal:
            await self.send_json({"status": refusal.status, "headers": {}})
            await self.send_json({"body": json.dumps(refusal.body)})
        except UNREACHABLE:
            pass  # The page reconnects.
        await self.close()

    def _prepare(self, connector_id: UUID, chat: str, after: int) -> tuple[SignedCall, Watcher]:
        user = self.scope["user"]
        if not (connector := user.is_staff and connections_of(user).filter(pk=connector_id).first()):
            raise Refusal(
                403, "no_access", "You are logged out, or no longer have access to this connection."
            )
        fields = {"operation": "stream_conversation", "after_sequence": after, **_reader(user, chat)}
        watcher = Watcher(self.scope["session"].session_key, connector.agent_id)
        return SignedCall(connector, "/generic/conversations/stream", fields), watcher

    async def _stream_while_allowed(self, call: SignedCall, watcher: Watcher) -> None:
        route = asyncio.create_task(call.run(self._pass_on))
        try:
            while not route.done() and await watcher.allowed():
                await asyncio.wait([route], timeout=RECHECK_SECONDS)
        finally:
            route.cancel()

    async def _pass_on(self, message: Message) -> None:
        if "status" in message:
            headers = {name.decode(): value.decode() for name, value in message["headers"]}
            await self.send_json({"status": message["status"], "headers": headers})
        else:
            await self.send_json({"body": message["body"].decode()})
