"""Calling a signed route inside this process, and passing its answer on as a Django response."""

import asyncio
import contextvars
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, suppress
from typing import Any

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from apps.connectors.models import Connector
from apps.connectors.signing import signed_headers
from apps.console.access import RECHECK_SECONDS, Watcher
from apps.gateway.generic import generic_routes
from formation.database import UNREACHABLE

Message = Mapping[str, Any]


async def relay(connector: Connector, path: str, body: bytes, watcher: Watcher) -> HttpResponseBase:
    messages = _exchange(path, signed_headers(connector.id, connector.secret, "in", body), body, watcher)
    start = await anext(messages)
    headers = {name.decode(): value.decode() for name, value in start["headers"]}
    if headers["content-type"] != "text/event-stream":
        content = b"".join([message["body"] async for message in messages])
        return HttpResponse(content, status=start["status"], headers=headers)

    async def frames() -> AsyncIterator[bytes]:
        async with aclosing(messages):
            async for message in messages:
                yield message["body"]

    return StreamingHttpResponse(frames(), headers=headers)


async def _exchange(
    path: str, headers: dict[str, str], body: bytes, watcher: Watcher
) -> AsyncGenerator[Message]:
    """What the route sends. To the route, an operator who loses access is a reader who has left."""
    unread = [{"type": "http.request", "body": body}]
    sent: asyncio.Queue[Message | None] = asyncio.Queue()

    async def receive() -> Message:
        if unread:
            return unread.pop()
        with suppress(*UNREACHABLE):
            while await watcher.allowed():
                await asyncio.sleep(RECHECK_SECONDS)
        return {"type": "http.disconnect"}

    async def send(message: Message) -> None:
        # Waiting lets the route's write deadline see a slow browser.
        sent.put_nowait(message)
        await sent.join()

    encoded = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    scope = {"type": "http", "method": "POST", "path": path, "headers": encoded}
    # In a context of its own, because it outlives the view's.
    route = asyncio.create_task(generic_routes(scope, receive, send), context=contextvars.Context())
    route.add_done_callback(lambda _: sent.put_nowait(None))
    try:
        while message := await sent.get():
            sent.task_done()
            yield message
        await route
    finally:
        route.cancel()
