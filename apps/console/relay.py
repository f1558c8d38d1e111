"""Calling a signed route inside this process, as a connection's app would."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from django.http import HttpResponse

from apps.connectors.actions import can_load
from apps.connectors.models import Connector
from apps.connectors.signing import signed_headers
from apps.gateway.generic import generic_routes
from formation.encryption import MissingKey
from formation.errors import Refusal
from formation.plain_http import Send
from formation.text import storable_json

SocketEvent = Mapping[str, Any]


class SignedCall:
    """Building one may read the database, so it is done off the event loop."""

    def __init__(self, connector: Connector, path: str, fields: dict[str, Any]) -> None:
        if not can_load(connector):
            raise Refusal(409, "missing_key", str(MissingKey()))
        self._path = path
        # Escaping every non-ASCII character could take a message that arrived within the size limit over it.
        self._body = json.dumps(storable_json(fields), ensure_ascii=False).encode()
        self._headers = signed_headers(connector.id, connector.secret, "in", self._body)

    async def run(self, send: Send) -> None:
        """Gives `send` the route's ASGI messages. To hang up, cancel it."""
        incoming: asyncio.Queue[SocketEvent] = asyncio.Queue()
        incoming.put_nowait({"type": "http.request", "body": self._body})
        headers = [(name.lower().encode(), value.encode()) for name, value in self._headers.items()]
        scope = {"type": "http", "method": "POST", "path": self._path, "headers": headers}
        await generic_routes(scope, incoming.get, send)

    async def response(self) -> HttpResponse:
        response = HttpResponse()

        async def collect(message: SocketEvent) -> None:
            response.status_code = message.get("status", response.status_code)
            for name, value in message.get("headers", []):
                if name != b"content-length":
                    response[name.decode()] = value.decode()
            response.write(message.get("body", b""))

        await self.run(collect)
        return response
