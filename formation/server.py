"""Daphne, with the bounds that it lacks.

Plain Daphne buffers without end for a reader that has stopped, so no write deadline could ever fire, and it
spools a whole request body before the application can refuse it. Importing this installs Twisted's reactor.

Most of this overrides public methods. Where there is no hook, it reads Twisted's private state.
So pyproject.toml bounds both versions, and tests/formation/test_server.py fails if a release moves any of it.
"""

from daphne.server import Server  # isort: skip

import asyncio
import io
import json
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from http import HTTPStatus
from typing import Any

from daphne.http_protocol import HTTPFactory, WebRequest
from twisted.internet import defer, reactor, tcp
from twisted.web import http

from formation.errors import Refusal, request_timeout
from formation.limits import BODY_BYTES, WRITE_DEADLINE_SECONDS
from formation.plain_http import LARGE, ORDINARY, SPOOLED_BODY, App, Headers, turn_to_read

_reactor: Any = reactor

Admit = Callable[[Headers], Awaitable[None]]
"""Given a request's headers, raises a `Refusal` unless its sender may go on with a large body."""

# Closing a socket with unread input resets it, and a client that is still sending would never see the refusal.
# So more is read and thrown away, in proportion to the route's limits.
_LINGER_SHARE = 0.2
_LINGER_BODIES = 8
_DRAIN_SECONDS = 10
# Every reader reconnects at once after a restart.
_LISTEN_BACKLOG = 1024


class _Socket(tcp.Server):
    """Sends at once. Twisted would first wait a turn of the loop to hear that there is room, at twice the cost."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # Or a token would wait for the acknowledgement of the one before it.
        self.setTcpNoDelay(True)

    def write(self, data: bytes) -> None:
        if self.connected and not (self.dataBuffer or self._tempDataLen):
            sent = self.writeSomeData(data)
            # Anything else is a failure, which Twisted will meet again and handle.
            if isinstance(sent, int):
                data = data[sent:]
        super().write(data)

    def writeSequence(self, iovec: Iterable[bytes]) -> None:
        self.write(b"".join(iovec))


class _Request(WebRequest):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args, parsePOSTFormSubmission=False)

    def handleContentChunk(self, data: bytes) -> None:
        if self.channel.has_room_for(self.content.tell() + len(data)):
            super().handleContentChunk(data)

    def handle_exception(self, exception: BaseException) -> None:
        """Daphne would try to start a second response."""
        if not self._response_started:
            super().handle_exception(exception)
        elif self.transport:
            self.transport.abortConnection()


class _Channel(http.HTTPChannel):
    transport: Any
    factory: Any
    drained: asyncio.Future[None] | None = None
    """Pending while the socket is full."""
    _answering = False
    _limit = ORDINARY
    _admit: Admit | None = None
    _resuming: asyncio.Future[None] | None = None
    _deadline: Any = None
    _discarded: int | None = None
    """Bytes thrown away since a refusal."""

    def dataReceived(self, data: bytes) -> None:
        if self._discarded is not None:
            self._discarded += len(data)
            if self._discarded > _LINGER_BODIES * self._limit.size:
                self.transport.abortConnection()
            return
        if self._deadline is None and not self._answering:
            self._limit = ORDINARY
            self._await_request()
        super().dataReceived(data)

    def allHeadersReceived(self) -> None:
        path = self._path.partition(b"?")[0].rstrip(b"/").decode("latin-1")
        self._admit = self.factory.server.large_bodies.get(path)
        self._limit = LARGE if self._admit else ORDINARY
        if self._admit:
            self._await_request()
        if self.has_room_for(self.length or 0):
            super().allHeadersReceived()

    def has_room_for(self, size: int) -> bool:
        """If not, the request has been refused. Past the ordinary limit, reading waits: to be admitted, or its turn."""
        if size > self._limit.size:
            self.refuse(self._limit.exceeded())
            return False
        if size > ORDINARY.size and self._admit:
            headers = self.requests[-1].requestHeaders.getAllRawHeaders()
            verdict, self._admit = self._admit([(name.lower(), values[0]) for name, values in headers]), None
            self._pause_until(verdict)
        elif size > ORDINARY.size and not self._resuming:
            self._pause_until(turn_to_read())
        return True

    def _pause_until(self, verdict: Awaitable[None]) -> None:
        self.transport.pauseProducing()
        self._resuming = asyncio.ensure_future(self._resume_after(verdict))

    async def _resume_after(self, verdict: Awaitable[None]) -> None:
        try:
            await verdict
        except Refusal as refusal:
            # If the last bytes had already come, the application refuses it.
            if self.transport.connected and not self._answering:
                self.refuse(refusal)
        finally:
            self._resuming = None
            self.transport.resumeProducing()

    def _await_request(self) -> None:
        self._set_deadline(self._limit.seconds, lambda: self.refuse(request_timeout(self._limit.seconds)))

    def rawDataReceived(self, data: bytes) -> None:
        if self._discarded is None:
            super().rawDataReceived(data)

    def allContentReceived(self) -> None:
        if self._discarded is None:
            self._clear_deadline()
            self._answering = True
            super().allContentReceived()

    def requestDone(self, request: Any) -> None:
        # First, because Twisted goes straight on to a request that has been waiting.
        self._answering = not self.persistent
        super().requestDone(request)

    def refuse(self, refusal: Refusal) -> None:
        if self._discarded is not None:
            return
        self._discarded = 0
        body = json.dumps(refusal.body)
        self.transport.write(
            f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        self._set_deadline(self._limit.seconds * _LINGER_SHARE, self.transport.abortConnection)

    def pauseProducing(self) -> None:
        super().pauseProducing()
        if self.drained is None:
            self.drained = asyncio.get_running_loop().create_future()
            self._set_deadline(WRITE_DEADLINE_SECONDS, self.transport.abortConnection)

    def resumeProducing(self) -> None:
        super().resumeProducing()
        if self.drained is not None:
            self._clear_deadline()
            self._release_writer()

    def connectionLost(self, reason: Any = None) -> None:
        self._clear_deadline()
        self._release_writer()
        super().connectionLost(reason)

    def _release_writer(self) -> None:
        drained, self.drained = self.drained, None
        if drained is not None and not drained.done():
            drained.set_result(None)

    def _set_deadline(self, seconds: float, action: Callable[[], None]) -> None:
        self._clear_deadline()
        self._deadline = _reactor.callLater(seconds, action)

    def _clear_deadline(self) -> None:
        if self._deadline is not None and self._deadline.active():
            self._deadline.cancel()
        self._deadline = None


class _Factory(HTTPFactory):
    # Twisted's default wraps the channel only to switch to HTTP/2, which needs TLS.
    protocol: Any = _Channel

    def buildProtocol(self, addr: Any) -> Any:
        protocol = super().buildProtocol(addr)
        protocol.requestFactory = _Request
        return protocol

    def log(self, request: Any) -> None:
        """Twisted would format an access line for a log that Daphne discards."""


class BoundedServer(Server):
    def __init__(
        self, application: App, *, on_shutdown: Callable[[], None], large_bodies: Mapping[str, Admit]
    ) -> None:
        """`large_bodies` has the paths that take one. Their apps read it with `HttpCall.spool_body`."""
        # Daphne insists on an endpoint, and would serve it with its own factory.
        super().__init__(application, endpoints=["unused"], request_buffer_size=BODY_BYTES, server_name="")
        self.endpoints: list[str] = []
        self._on_shutdown = on_shutdown
        self.large_bodies = large_bodies

    def listen(self, host: str, port: int) -> None:
        """Raises Twisted's `CannotListenError`."""
        self._port = _reactor.listenTCP(port, _Factory(self), backlog=_LISTEN_BACKLOG, interface=host)
        self._port.transport = _Socket

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        """Daphne would read the whole file into the application's queue."""
        if isinstance(protocol, _Request):
            if protocol.content.seek(0, io.SEEK_END) > BODY_BYTES:
                scope[SPOOLED_BODY], protocol.content = protocol.content, io.BytesIO()
            protocol.content.seek(0)
        return super().create_application(protocol, scope)

    async def handle_reply(self, protocol: Any, message: Mapping[str, Any]) -> None:
        await super().handle_reply(protocol, message)
        channel = getattr(protocol, "channel", None)
        if isinstance(channel, _Channel) and channel.drained is not None:
            await channel.drained

    def kill_all_applications(self) -> defer.Deferred[None]:
        """On SIGTERM: accept nothing new, end subscriptions cleanly, and let requests in flight finish."""
        return defer.Deferred.fromFuture(asyncio.ensure_future(self._drain()))

    async def _drain(self) -> None:
        self._port.stopListening()
        self._on_shutdown()
        deadline = time.monotonic() + _DRAIN_SECONDS
        while True:
            # Also gives the last responses time to leave Twisted's buffers.
            await asyncio.sleep(0.05)
            if time.monotonic() > deadline or not any(map(self._is_answering, self.connections)):
                return

    def _is_answering(self, protocol: Any) -> bool:
        task = self.connections[protocol].get("application_instance")
        return isinstance(protocol, _Request) and task is not None and not task.done()
