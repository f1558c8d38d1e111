"""Talking to an MCP server: one short session for each listing or call, with a deadline and a size cap."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import httpx2
from django.conf import settings
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, Tool

from apps.tools.models import ToolSource
from formation.encryption import MissingKey
from formation.outbound import PRIVATE_ADDRESS, PrivateAddress, outbound_client
from formation.text import storable, storable_json

T = TypeVar("T")

LISTING_SECONDS = 10
# What a server may send in one session, and what of a result the model is shown.
SESSION_BYTES = 4 * 1024 * 1024
RESULT_CHARACTERS = 50_000


class SourceError(Exception):
    """In our words, so it may be shown and logged."""

    may_have_run = False
    detail = ""
    """What the server said, which is for the model alone."""


@dataclass(frozen=True, kw_only=True)
class ListedTool:
    name: str
    description: str
    parameters: dict[str, Any]
    repeatable: bool
    """Marked read-only or idempotent."""
    read_only: bool = False
    title: str = ""
    """Its name for people, if the server gives one."""


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    text: str
    is_error: bool


async def list_tools(source: ToolSource) -> list[ListedTool]:
    async def every_page(client: Client) -> list[Tool]:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return tools

    return [
        ListedTool(
            name=storable(tool.name),
            description=storable(tool.description or ""),
            parameters=storable_json(tool.input_schema),
            repeatable=bool(
                tool.annotations and (tool.annotations.read_only_hint or tool.annotations.idempotent_hint)
            ),
            read_only=bool(tool.annotations and tool.annotations.read_only_hint),
            title=storable(tool.title or (tool.annotations and tool.annotations.title) or ""),
        )
        for tool in await _Session(source).run(every_page, seconds=LISTING_SECONDS)
    ]


async def call_tool(
    source: ToolSource, name: str, arguments: dict[str, Any], *, meta: dict[str, str]
) -> ToolResult:
    session = _Session(source)

    async def call(client: Client) -> ToolResult:
        try:
            result = await client.call_tool(name, arguments, meta=cast(Any, meta))
        except MCPError as error:
            if error.code not in _REJECTED_UNRUN:
                session.said = _shortened(error.message)
                raise
            return ToolResult(text=_shortened(error.message), is_error=True)
        return ToolResult(text=_shortened(_as_text(result)), is_error=bool(result.is_error))

    return await session.run(call, seconds=settings.FORMATION_TOOL_TIMEOUT_SECONDS)


# JSON-RPC's "method not found" and "invalid params".
_REJECTED_UNRUN = (-32601, -32602)


class _Session:
    def __init__(self, source: ToolSource) -> None:
        self._source = source
        self._bytes_left = SESSION_BYTES
        self._refused_with: int | None = None
        self._began = False
        self.said = ""
        self._deadline = asyncio.timeout(None)

    async def run(self, work: Callable[[Client], Awaitable[T]], *, seconds: float) -> T:
        outcome: list[T] = []
        try:
            async with self._deadline:
                self._deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                # A compressed body could be any size once it was expanded.
                headers = httpx2.Headers(self._source.headers)
                headers["Accept-Encoding"] = "identity"
                async with outbound_client(
                    headers=headers, timeout=None, event_hooks={"response": [self._meter]}
                ) as http:
                    transport = streamable_http_client(
                        self._source.url, http_client=http, max_sse_event_size=None
                    )
                    async with Client(transport, validate_tool_results=False) as client:
                        self._began, self._refused_with = True, None
                        outcome.append(await work(client))
        except Exception as error:
            # A result stands even if the session then fails to close.
            if not outcome:
                failure = SourceError(self._explain(error, seconds))
                failure.may_have_run = self._began and not 400 <= (self._refused_with or 0) < 500
                failure.detail = self.said
                raise failure from None
        return outcome[0]

    async def _meter(self, response: httpx2.Response) -> None:
        if response.is_error and response.request.method == "POST":
            self._refused_with = response.status_code
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise SourceError("The server compressed its response, though it was asked not to.")
        response.stream = _Metered(cast(httpx2.AsyncByteStream, response.stream), self._spend)

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            # Ends the whole session, which would otherwise reconnect and read on.
            if not self._deadline.expired():
                self._deadline.reschedule(0)
            raise httpx2.ReadError("Too large")

    def _explain(self, error: Exception, seconds: float) -> str:
        errors = ExceptionGroup("", [error])
        if self._bytes_left < 0:
            return f"The server sent more than {SESSION_BYTES // 1024**2} MiB."
        if self._deadline.expired():
            return f"The server did not answer within {seconds:g} seconds."
        if isinstance(error, MissingKey):
            return str(error)
        if errors.subgroup(PrivateAddress):
            return PRIVATE_ADDRESS
        if self._refused_with:
            return f"The server answered HTTP {self._refused_with}. Check the source's URL and headers."
        if errors.subgroup(httpx2.ConnectError):
            return "The server cannot be reached."
        if self.said:
            return "The call ended in an error."
        return "The connection broke, or the server's answer was not valid MCP."


class _Metered(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, spend: Callable[[int], None]) -> None:
        self._stream = stream
        self._spend = spend

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._spend(len(chunk))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _as_text(result: CallToolResult) -> str:
    pieces = []
    for block in result.content:
        text = getattr(getattr(block, "resource", block), "text", None)
        if block.type == "resource_link":
            text = f"{block.name}: {block.uri}"
        pieces.append(f"[{block.type} content, which cannot be shown]" if text is None else text)
    if not pieces and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(pieces)


def _shortened(text: str) -> str:
    if len(text) > RESULT_CHARACTERS:
        text = f"{text[:RESULT_CHARACTERS]}\n[Cut: the result has {len(text):,} characters. Ask for less.]"
    return storable(text)
