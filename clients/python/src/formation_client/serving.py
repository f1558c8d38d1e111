"""What the proxy and the AG-UI adapter share: reading a request, refusing it, and answering with a stream."""

import asyncio
import json
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from .conversation import Conversation, value_of
from .errors import FormationError, invalid
from .files import INERT_HEADERS, INERT_TYPES
from .lifecycle import Stream, Success, logger

JSON_HEADERS = {"Content-Type": "application/json", "Cache-Control": "private, no-store"}
SSE_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "private, no-store, no-transform",
    "X-Accel-Buffering": "no",
}
RECHECK_SECONDS = 2

Authorized = Callable[[], Awaitable[bool]]
"""Whether the reader may still read. It is asked every few seconds while a stream is open."""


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
    """Seconds of quiet after which a comment is sent."""
    authorized: Authorized | None = None
    revoked: bytes = b""
    """The last chunk when `authorized` says no."""

    async def chunks(self) -> AsyncIterator[bytes]:
        """The whole body. Cancelling or dropping this iterator closes the upstream subscription."""
        clock = asyncio.get_running_loop().time
        pause = min(self.heartbeat or math.inf, RECHECK_SECONDS)
        checked_at = wrote_at = clock()
        read = None
        try:
            yield (last := self.content)
            while self.rest:
                read = read or asyncio.ensure_future(anext(self.rest, None))
                await asyncio.wait([read], timeout=pause)
                # A proxy relays bytes as they come, and may add nothing in the middle of a frame.
                between_frames = last.endswith(b"\n\n")
                if clock() - checked_at >= RECHECK_SECONDS:
                    if not await self._is_authorized():
                        yield self.revoked if between_frames else b""
                        break
                    checked_at = clock()
                if read.done():
                    if not (outcome := read.result()):
                        break
                    last, read = outcome.value if isinstance(outcome, Success) else self.interrupted, None
                elif between_frames and clock() - wrote_at >= (self.heartbeat or math.inf):
                    last = b": heartbeat\n\n"
                else:
                    continue
                wrote_at = clock()
                yield last
        finally:
            await self.aclose()

    async def _is_authorized(self) -> bool:
        try:
            return not self.authorized or await self.authorized()
        except Exception:
            logger.exception("A stream ends, because its reader's login could not be checked")
            return False

    async def aclose(self) -> None:
        if self.rest:
            await self.rest.aclose()


def read_object(body: bytes, content_type: str | None) -> dict[str, Any]:
    # A page on another site cannot send this type unasked, so the check also stops cross-site requests.
    if (content_type or "").partition(";")[0].strip().lower() != "application/json":
        raise invalid("Send the body as application/json.")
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


async def serve_file(conversation: Conversation, attachment_id: str) -> Response:
    """One of the conversation's files, which a browser will show in an <img> or save, but never run."""
    try:
        file = await conversation.link.file(attachment_id)
    except FormationError as error:
        return refuse(error)
    media_type = file.headers.get("content-type", "")
    headers = {
        "Content-Type": media_type if media_type.split(";")[0] in INERT_TYPES else "application/octet-stream",
        "Content-Disposition": file.headers["content-disposition"],
    }
    return Response(200, INERT_HEADERS | headers, file.content)


async def event_stream(stream: Stream[bytes], **options: Any) -> Response:
    """Waits for the stream's first outcome, so that a refusal can still set the status. Options are `Response`'s."""
    return Response(200, dict(SSE_HEADERS), value_of(await anext(stream, None)), stream, **options)
