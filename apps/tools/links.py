"""What a worker keeps of a source's server from one call to the next, whichever turn makes it."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import cast
from uuid import UUID

import anyio
import httpx2

from apps.tools.handshakes import Handshake
from apps.tools.listings import address_of
from apps.tools.models import ToolSource
from formation.outbound import outbound_transport

# Sooner than routers forget a silent connection.
IDLE_SECONDS = 60
MOST_LINKS = 50
MOST_IDLE_CONNECTIONS = 10
# The end of a response normally comes right behind its last message.
_ENDING_SECONDS = 0.02

_Key = tuple[asyncio.AbstractEventLoop, UUID, str]
# The one that was used last is last.
_links: dict[_Key, "Link"] = {}


class Link(httpx2.AsyncBaseTransport):
    """Open connections, for requests that change nothing.

    A server may close one just as a request sets out, and nobody can then tell whether it arrived.
    """

    def __init__(self) -> None:
        self.handshake: Handshake | None = None
        """Only one that any turn may use."""
        self.calls = 0
        self._last_used = asyncio.get_running_loop().time()
        self._pool = outbound_transport(
            limits=httpx2.Limits(
                max_connections=None,
                max_keepalive_connections=MOST_IDLE_CONNECTIONS,
                keepalive_expiry=IDLE_SECONDS,
            )
        )
        self.life = asyncio.create_task(self._close_when_idle(), context=contextvars.Context())

    @contextmanager
    def in_use(self) -> Iterator["Link"]:
        self.calls += 1
        try:
            yield self
        finally:
            self.calls -= 1
            self._last_used = asyncio.get_running_loop().time()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = await self._pool.handle_async_request(request)
        except (httpx2.ReadError, httpx2.RemoteProtocolError):
            # The pool's other connections may be as dead, and this header keeps the new one out of it.
            request.headers["Connection"] = "close"
            return await outbound_transport().handle_async_request(request)
        response.stream = _ReadToItsEnd(cast(httpx2.AsyncByteStream, response.stream))
        return response

    async def _close_when_idle(self) -> None:
        now = asyncio.get_running_loop().time
        try:
            while (left := IDLE_SECONDS if self.calls else self._last_used + IDLE_SECONDS - now()) > 0:
                await asyncio.sleep(left)
        finally:
            _forget(self)
            await self._pool.aclose()


def link_to(source: ToolSource) -> Link:
    """Each source has its own, for each credential, and a new one with a new URL or new headers."""
    loop = asyncio.get_running_loop()
    key = (loop, source.listed.pk, address_of(source))
    link = _links.pop(key, None) or Link()
    idle = [other for (owner, *_), other in _links.items() if owner is loop and not other.calls]
    for oldest in idle[: max(len(_links) + 1 - MOST_LINKS, 0)]:
        _forget(oldest)
        oldest.life.cancel()
    _links[key] = link
    return link


def _forget(link: Link) -> None:
    for key in [key for key, kept in _links.items() if kept is link]:
        del _links[key]


class _ReadToItsEnd(httpx2.AsyncByteStream):
    """The SDK leaves a stream of events once it has the result, which would cost the connection."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream
        self._chunks = aiter(stream)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._chunks:
            yield chunk

    async def aclose(self) -> None:
        try:
            with anyio.move_on_after(_ENDING_SECONDS, shield=True), suppress(httpx2.TransportError):
                await anext(self._chunks, None)
        finally:
            await self._stream.aclose()
