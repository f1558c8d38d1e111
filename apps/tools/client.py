"""Listing and calling an MCP server's tools."""

import asyncio
from typing import Any, cast

from django.conf import settings
from mcp import Client, MCPError, types

from apps.tools.definitions import ListedTool, read_tools
from apps.tools.handshakes import Handshake
from apps.tools.links import Link
from apps.tools.models import ToolSource
from apps.tools.results import ToolResult, read_result, readable, shortened
from apps.tools.session import Session

LISTING_SECONDS = 10

WANTS_SIGN_IN = (
    "The tool did not run: its server wants the user to sign in on a web page (an MCP URL elicitation), which "
    "cannot be done from this chat. An operator can have the source called as each person, if it has OAuth."
)
WANTS_INPUT = (
    "The tool did not run: its server wants the user to sign in or to fill in a form (an MCP elicitation), "
    "which cannot be done from this chat."
)
_REJECTED_UNRUN = (types.METHOD_NOT_FOUND, types.INVALID_PARAMS, types.MISSING_REQUIRED_CLIENT_CAPABILITY)


class _Interceptor:
    """Sees results before the SDK does, which refuses a whole listing for one malformed tool."""

    def __init__(self, calling: str | None = None) -> None:
        self._calling = calling
        self.definitions: list[Any] = []
        self.elicitations: list[dict[str, Any]] = []

    async def __call__(self, message: Any, call_next: Any) -> dict[str, Any]:
        result = await call_next(message)
        if message.method == "tools/list" and isinstance(result.get("tools"), list):
            self.definitions += result["tools"]
            # The SDK needs only the schema of the tool being called, for arguments that travel as headers.
            needed = [
                {"name": tool["name"], "inputSchema": {**tool["inputSchema"], "type": "object"}}
                for tool in result["tools"]
                if self._calling and isinstance(tool, dict) and tool.get("name") == self._calling
            ]
            return {**result, "tools": needed}
        if message.method == "tools/call" and isinstance(result.get("content"), list):
            result = {**result, "content": list(map(readable, result["content"]))}
        requests = (result.get("inputRequests") or {}).values()
        self.elicitations = [asked["params"] for asked in requests if asked["method"] == "elicitation/create"]
        return result


async def list_tools(source: ToolSource) -> list[ListedTool]:
    interceptor = _Interceptor()

    async def every_page(client: Client) -> None:
        followed: set[str | None] = {None}
        cursor = (await client.list_tools()).next_cursor
        # An empty cursor is a cursor. Servers that mean the end by it start again when they get it, or refuse it.
        while cursor not in followed:
            followed.add(cursor)
            try:
                cursor = (await client.list_tools(cursor=cursor)).next_cursor
            except MCPError as error:
                if cursor or error.code != types.INVALID_PARAMS:
                    raise

    await Session(source, interceptor).run(every_page, seconds=LISTING_SECONDS)
    return await asyncio.to_thread(read_tools, interceptor.definitions)


async def call_tool(
    source: ToolSource,
    name: str,
    arguments: dict[str, Any],
    *,
    meta: dict[str, str],
    handshake: Handshake | None = None,
    link: Link | None = None,
    began: float | None = None,
) -> ToolResult:
    """In the session of `handshake`, or else in one of its own. Its time counts from `began`, by the loop's clock."""
    interceptor = _Interceptor(calling=name)
    session = Session(
        source, interceptor, traceparent=meta.get("traceparent", ""), handshake=handshake, link=link
    )

    async def call(client: Client) -> ToolResult:
        try:
            result = await client.call_tool(name, arguments, meta=cast(Any, meta))
        except MCPError as error:
            if not session.was_lost() and (reason := _why_not_run(error, interceptor.elicitations)):
                return ToolResult(text=reason, is_error=True)
            session.said = shortened(error.message)
            raise
        return read_result(result)

    return await session.run(call, seconds=settings.FORMATION_TOOL_TIMEOUT_SECONDS, began=began)


def _why_not_run(error: MCPError, elicitations: list[dict[str, Any]]) -> str | None:
    if error.code == types.URL_ELICITATION_REQUIRED or any(e.get("mode") == "url" for e in elicitations):
        return WANTS_SIGN_IN
    if elicitations or (
        error.code == types.MISSING_REQUIRED_CLIENT_CAPABILITY and "elicitation" in str(error.data)
    ):
        return WANTS_INPUT
    if error.code in _REJECTED_UNRUN:
        return shortened(error.message) or "The server refused the call."
    return None
