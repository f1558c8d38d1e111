"""What the proxy and the AG-UI adapter share: reading a request, refusing it, and answering with a stream."""

import asyncio
import json
import math
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from .conversation import value_of
from .errors import FormationError, invalid
from .lifecycle import Stream, Success

JSON_HEADERS = {"Content-Type": "application/json", "Cache-Control": "private, no-store"}
SSE_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "private, no-store, no-transform",
    "X-Accel-Buffering": "no",
}


@dataclass
class Response:
    """An HTTP response for any framework: `content`, and then whatever `rest` yields."""

    status: int
    headers: dict[str, str]
    content: bytes
    rest: Stream[bytes] | None = None
    interrupted: bytes = b""
    """The last chunk when `rest` does not reach its natural end."""
    heartbeat: float | None = None
    """Seconds of quiet after which a comment is sent. Only for a `rest` that yields whole frames."""

    async def chunks(self) -> AsyncIterator[bytes]:
        """The whole body. Cancelling or dropping this iterator closes the upstream subscription."""
        try:
            yield self.content
            while self.rest:
                read = asyncio.ensure_future(anext(self.rest, None))
                while not (await asyncio.wait([read], timeout=self.heartbeat))[0]:
                    yield b": heartbeat\n\n"
                if not (outcome := read.result()):
                    break
                yield outcome.value if isinstance(outcome, Success) else self.interrupted
        finally:
            await self.aclose()

    async def aclose(self) -> None:
        if self.rest:
            await self.rest.aclose()


def read_object(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise invalid("The body must be a JSON object.")
    return value


def json_response(status: int, value: object) -> Response:
    return Response(status, dict(JSON_HEADERS), json.dumps(value).encode())


def refuse(error: FormationError) -> Response:
    response = json_response(error.status, {"error": {"code": error.code, "message": error.message}})
    if error.retry_after is not None:
        response.headers["Retry-After"] = str(math.ceil(error.retry_after))
    return response


async def event_stream(
    stream: Stream[bytes], *, interrupted: bytes = b"", heartbeat: float | None = None
) -> Response:
    """Waits for the stream's first outcome, so that a refusal can still set the status."""
    return Response(
        200, dict(SSE_HEADERS), value_of(await anext(stream, None)), stream, interrupted, heartbeat
    )
