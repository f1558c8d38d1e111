"""The playground's requests that an admin view cannot carry.

A stream would keep one of a browser's six HTTP/1.1 connections, so six open playgrounds would leave the admin none.
An upload is larger than a view's body may be.
"""

import asyncio
import json
from typing import IO, Any
from uuid import UUID

from channels.generic.websocket import AsyncJsonWebsocketConsumer

from apps.connectors.models import Connector
from apps.console.access import RECHECK_SECONDS, Watcher
from apps.console.playground import connections_of
from apps.console.playground_proxy import OVER_A_SOCKET, call_for
from apps.console.relay import SignedCall, SocketEvent
from formation.database import Outage, in_thread
from formation.errors import Refusal
from formation.json_body import parse_object
from formation.plain_http import HttpCall


class PlaygroundSocket(AsyncJsonWebsocketConsumer):
    """Takes one request's body, in binary pieces that end with an empty one.

    Answers with `{"status", "headers"}`, then each `{"body"}`, and closes.
    """

    _relaying: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self._route = self.scope["url_route"]["kwargs"]
        self._pieces: asyncio.Queue[bytes] = asyncio.Queue()
        self._is_reading = True
        # Before any piece can arrive.
        connector = await in_thread(self._connector, self._route["connector_id"])
        await self.accept()
        self._relaying = asyncio.create_task(self._relay(connector))

    async def disconnect(self, code: int) -> None:
        if self._relaying:
            self._relaying.cancel()

    async def receive(self, text_data: Any = None, bytes_data: bytes | None = None, **options: Any) -> None:
        if self._is_reading:
            self._pieces.put_nowait(bytes_data or b"")

    def _connector(self, connector_id: UUID) -> Connector | None:
        user = self.scope["user"]
        return connections_of(user).filter(pk=connector_id).first() if user.is_staff else None

    async def _relay(self, connector: Connector | None) -> None:
        try:
            if not connector:
                message = "You are logged out, or no longer have access to this connection."
                raise Refusal(403, "unauthenticated", message)
            with await HttpCall(self.scope, self._next_piece, self._pass_on).spool_body() as body:
                self._is_reading = False
                call = await in_thread(self._call_for, connector, body)
            await self._run_while_allowed(
                call, Watcher(self.scope["session"].session_key, connector.agent_id)
            )
        except Refusal as refusal:
            await self.send_json({"status": refusal.status, "headers": {}})
            await self.send_json({"body": json.dumps(refusal.body)})
        except Outage:
            pass  # The page tries again.
        self._is_reading = False
        await self.close()

    async def _next_piece(self) -> SocketEvent:
        piece = await self._pieces.get()
        return {"type": "http.request", "body": piece, "more_body": bool(piece)}

    def _call_for(self, connector: Connector, body: IO[bytes]) -> SignedCall:
        asked, user = parse_object(body.read()), self.scope["user"]
        return call_for(asked, OVER_A_SOCKET, user=user, connector=connector, chat=self._route["chat"])

    async def _run_while_allowed(self, call: SignedCall, watcher: Watcher) -> None:
        if not await watcher.allowed():
            return
        route = asyncio.create_task(call.run(self._pass_on))
        try:
            while not route.done() and await watcher.allowed():
                await asyncio.wait([route], timeout=RECHECK_SECONDS)
        finally:
            route.cancel()

    async def _pass_on(self, message: SocketEvent) -> None:
        if "status" in message:
            headers = {name.decode(): value.decode() for name, value in message["headers"]}
            await self.send_json({"status": message["status"], "headers": headers})
        else:
            await self.send_json({"body": message["body"].decode()})
