"""Taking up a session that another connection began, perhaps in another process."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import MCP_SESSION_ID
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types.version import MODERN_PROTOCOL_VERSIONS


@dataclass(frozen=True, kw_only=True)
class Handshake:
    """What was agreed with a server."""

    version: str
    endpoint: str
    """The source's URL, or where that redirects to on the same origin."""
    session_id: str = field(default="", repr=False)
    """Empty if the server has no sessions."""
    cookies: dict[str, str] = field(default_factory=dict, repr=False)
    """With these a load balancer finds the server that has the session."""

    @property
    def is_stateless(self) -> bool:
        return not (self.session_id or self.cookies)

    @property
    def mode(self) -> str:
        return self.version if self.version in MODERN_PROTOCOL_VERSIONS else "legacy"

    @property
    def headers(self) -> dict[str, str]:
        named = {MCP_SESSION_ID: self.session_id, MCP_PROTOCOL_VERSION_HEADER: self.version}
        return named if self.session_id else {}


class Replay(httpx2.AsyncBaseTransport):
    """Answers the SDK's handshake from memory, as it cannot be told to skip one. The rest goes to the server."""

    def __init__(
        self, network: httpx2.AsyncBaseTransport, handshake: Handshake | None, *, listens: bool
    ) -> None:
        self._network = network
        self._handshake = handshake
        self._listens = listens

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        message = json.loads(await request.aread() or "{}")
        if self._handshake and message.get("method") == "initialize":
            result = {
                "protocolVersion": self._handshake.version,
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "", "version": ""},
            }
            # Given the id, the SDK opens the stream for the server's own messages. A session has only one.
            headers = self._handshake.headers if self._listens else {}
            answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
            return httpx2.Response(200, headers=headers, json=answer)
        if self._handshake and message.get("method") == "notifications/initialized":
            return httpx2.Response(202)
        return await self._network.handle_async_request(request)


def use_own_request_ids(client: Client) -> None:
    """Each client counts from 1, and two requests of a session with one id would get each other's results."""
    session: Any = client.session
    session._dispatcher._next_id += secrets.randbelow(2**30)
