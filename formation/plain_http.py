"""HTTP straight on ASGI. Django's handler keeps a thread for each open request, which a subscription cannot."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from formation.errors import Refusal, request_timeout, too_large
from formation.limits import BODY_BYTES, READ_DEADLINE_SECONDS, WRITE_DEADLINE_SECONDS

Scope = Mapping[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

# The write deadline applies to each piece, so a large response may be slow as long as it moves.
_PIECE_BYTES = 64 * 1024


class ReaderStalled(Exception):
    pass


class ClientLeft(Exception):
    pass


@dataclass(slots=True)
class Exchange:
    """One HTTP request and its response."""

    scope: Scope
    receive: Receive
    send: Send
    started: bool = False
    """The status has gone out, so it is too late to refuse."""

    def header(self, name: bytes) -> str | None:
        return next(
            (value.decode("latin-1").strip() for key, value in self.scope["headers"] if key == name), None
        )

    async def read_body(self) -> bytes:
        declared = self.header(b"content-length") or ""
        if declared.isdecimal() and float(declared) > BODY_BYTES:
            raise too_large()
        body = bytearray()
        try:
            async with asyncio.timeout(READ_DEADLINE_SECONDS):
                while True:
                    message = await self.receive()
                    if message["type"] == "http.disconnect":
                        raise ClientLeft
                    body += message.get("body", b"")
                    if len(body) > BODY_BYTES:
                        raise too_large()
                    if not message.get("more_body"):
                        return bytes(body)
        except TimeoutError:
            raise request_timeout() from None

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
                raise ReaderStalled from None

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

    async def bounded(scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange(scope, receive, send)
        try:
            unread = [{"type": "http.request", "body": await exchange.read_body()}]
        except Refusal as refusal:
            return await exchange.refuse(refusal)
        except ClientLeft:
            return None

        async def replay() -> Mapping[str, Any]:
            return unread.pop() if unread else await receive()

        return await app(scope, replay, send)

    return bounded
