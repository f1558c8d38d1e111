"""HTTP straight on ASGI. Django's handler keeps a thread for each open request, which a subscription cannot."""

import asyncio
import io
import json
import tempfile
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, Any

from formation.errors import Refusal, file_too_large, request_timeout, too_large
from formation.limits import (
    BODY_BYTES,
    READ_DEADLINE_SECONDS,
    UPLOAD_BODY_BYTES,
    UPLOAD_DEADLINE_SECONDS,
    WRITE_DEADLINE_SECONDS,
)

Headers = Collection[tuple[bytes, bytes]]
AsgiScope = Mapping[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
App = Callable[[AsgiScope, Receive, Send], Awaitable[None]]

# The write deadline applies to each piece, so a large response may be slow as long as it moves.
_PIECE_BYTES = 64 * 1024
_one_upload_a_round = asyncio.Lock()
# The key in a scope under which `serve` hands over a large body, which it has already written to a file.
SPOOLED_BODY = "formation.spooled_body"


@dataclass(frozen=True)
class BodyLimit:
    size: int
    seconds: float
    exceeded: Callable[[], Refusal]


ORDINARY = BodyLimit(BODY_BYTES, READ_DEADLINE_SECONDS, too_large)
LARGE = BodyLimit(UPLOAD_BODY_BYTES, UPLOAD_DEADLINE_SECONDS, file_too_large)


class ClientStalled(Exception):
    pass


class ClientLeft(Exception):
    pass


async def turn_to_read() -> None:
    """A token needs several rounds of the event loop, and a piece from every upload would make each of them long."""
    async with _one_upload_a_round:
        await asyncio.sleep(0)


def header_in(headers: Headers, name: bytes) -> str | None:
    return next((value.decode("latin-1").strip() for key, value in headers if key == name), None)


@dataclass(slots=True)
class HttpCall:
    """One HTTP request and its response."""

    scope: AsgiScope
    receive: Receive
    send: Send
    started: bool = False
    """The status has gone out, so it is too late to refuse."""

    def header(self, name: bytes) -> str | None:
        return header_in(self.scope["headers"], name)

    async def read_body(self) -> bytes:
        body = io.BytesIO()
        await self._copy_body(body, ORDINARY)
        return body.getvalue()

    async def spool_body(self) -> IO[bytes]:
        """A large body, in a temporary file that the caller closes."""
        if not (file := self.scope.get(SPOOLED_BODY)):
            with ExitStack() as on_failure:
                file = on_failure.enter_context(tempfile.TemporaryFile())
                await self._copy_body(file, LARGE)
                on_failure.pop_all()
        file.seek(0)
        return file

    async def _copy_body(self, into: IO[bytes], limit: BodyLimit) -> None:
        declared = self.header(b"content-length") or ""
        if SPOOLED_BODY in self.scope or (declared.isdecimal() and float(declared) > limit.size):
            raise limit.exceeded()
        try:
            async with asyncio.timeout(limit.seconds):
                while True:
                    message = await self.receive()
                    if message["type"] == "http.disconnect":
                        raise ClientLeft
                    into.write(message.get("body", b""))
                    if into.tell() > limit.size:
                        raise limit.exceeded()
                    if not message.get("more_body"):
                        return
                    if limit is LARGE:
                        await turn_to_read()
        except TimeoutError:
            raise request_timeout(limit.seconds) from None

    async def start(self, status: int, headers: Mapping[str, str]) -> None:
        every = {"Cache-Control": "private, no-store", "X-Content-Type-Options": "nosniff", **headers}
        encoded = [(name.lower().encode(), value.encode()) for name, value in every.items()]
        self.started = True
        await self.send({"type": "http.response.start", "status": status, "headers": encoded})

    async def write(self, data: bytes, *, last: bool = False) -> None:
        for start in range(0, len(data) or 1, _PIECE_BYTES):
            end = start + _PIECE_BYTES
            more = not last or end < len(data)
            try:
                async with asyncio.timeout(WRITE_DEADLINE_SECONDS):
                    await self.send(
                        {"type": "http.response.body", "body": data[start:end], "more_body": more}
                    )
            except TimeoutError:
                raise ClientStalled from None

    async def respond(self, status: int, document: str, headers: Mapping[str, str] | None = None) -> None:
        body = document.encode()
        await self.start(
            status, {"Content-Type": "application/json", "Content-Length": str(len(body)), **(headers or {})}
        )
        await self.write(body, last=True)

    async def refuse(self, refusal: Refusal) -> None:
        # The rest of an unread body would be taken for the next request.
        closing = {"Connection": "close"} if refusal.status in (408, 413) else {}
        await self.respond(refusal.status, json.dumps(refusal.body), {**refusal.headers, **closing})


def with_bounded_body(app: App) -> App:
    """Hand the app only requests that arrived whole and within the limits, whichever server runs it."""

    async def bounded(scope: AsgiScope, receive: Receive, send: Send) -> None:
        http = HttpCall(scope, receive, send)
        try:
            unread = [{"type": "http.request", "body": await http.read_body()}]
        except Refusal as refusal:
            return await http.refuse(refusal)
        except ClientLeft:
            return None

        async def replay() -> Mapping[str, Any]:
            return unread.pop() if unread else await receive()

        return await app(scope, replay, send)

    return bounded
