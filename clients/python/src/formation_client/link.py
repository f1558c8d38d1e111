"""One signed HTTP request at a time, with a limit on silence."""

import asyncio
import json
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

import httpx2

from .errors import FormationError, refusal, unreachable
from .lifecycle import logger
from .signing import sign

ROUTES = {
    "send": ("generic/events", None),
    "post": ("generic/messages/post", "post_messages"),
    "pause": ("generic/conversations/pause", "pause_conversation"),
    "snapshot": ("generic/conversations/snapshot", "snapshot_conversation"),
    "stream": ("generic/conversations/stream", "stream_conversation"),
    "cancel": ("generic/runs/cancel", "cancel_run"),
    "list": ("generic/conversations/list", "list_conversations"),
    "rename": ("generic/conversations/rename", "rename_conversation"),
    "erase": ("generic/conversations/erase", "erase_conversation"),
    "respond": ("generic/inputs/respond", "respond_input"),
    "rate": ("generic/messages/rate", "rate_message"),
    "upload": ("generic/attachments/upload", "upload_attachment"),
    "read_file": ("generic/attachments/read", "read_attachment"),
    "put_credential": ("generic/credentials/put", "put_credential"),
    "delete_credential": ("generic/credentials/delete", "delete_credential"),
}
# A null rating takes one back, and a tool may return null. Anywhere else it means that the field was not given.
NULLABLE = ("rating", "value")
# With the default backoff, the tries span 4 to 8 s: enough for a web process to restart.
COMMAND_TRIES = 6
CAP_WARNING_SECONDS = 60
LONGEST_BACKOFF_SECONDS = 10

T = TypeVar("T")
Id = str | int | UUID

tls_context = cache(httpx2.create_ssl_context)


def as_id(value: Id) -> str:
    """Anything but an integer or a UUID stays as it is, for Formation to judge."""
    return str(value) if type(value) is int or isinstance(value, UUID) else value  # type: ignore[return-value]


@dataclass(eq=False)
class Installation:
    url: str
    id: str
    secret: str = field(repr=False)
    silence: float
    backoff: float
    http: httpx2.AsyncClient | None
    _warned_at: float = -math.inf

    def warn_of_stream_cap(self) -> None:
        """Streams wait for a slot by themselves, so without this the app's users would only seem slow."""
        if time.monotonic() - self._warned_at >= CAP_WARNING_SECONDS:
            self._warned_at = time.monotonic()
            logger.warning(
                "Readers are waiting, because this connection has all the streams that Formation allows it. "
                "Raise MESH_GENERIC_MAX_STREAMS_PER_INSTALL on the server."
            )


@dataclass(frozen=True)
class Link:
    installation: Installation
    reader: Mapping[str, str]
    sender: Mapping[str, str | None]

    @asynccontextmanager
    async def open(self, operation: str, fields: Mapping[str, Any]) -> AsyncIterator[httpx2.Response]:
        """Gives an accepted response. A refusal, or a link that breaks at any time, is a FormationError."""
        installation = self.installation
        path, name = ROUTES[operation]
        values = {**fields, **(self.sender if operation == "send" else {}), "operation": name, **self.reader}
        if operation == "list":
            values.pop("conversation_key", None)
        given = {key: value for key, value in values.items() if value is not None or key in NULLABLE}
        body = json.dumps(given, ensure_ascii=False)
        # Unescaped, 100,000 emoji fit the size limit. Only lone surrogates need escaping.
        content = body.encode(errors="backslashreplace")
        timestamp = str(int(time.time()))
        headers = {
            "Content-Type": "application/json",
            "X-Mesh-Install": installation.id,
            "X-Mesh-Timestamp": timestamp,
            "X-Mesh-Signature": sign(installation.secret, timestamp, content),
        }
        # A pool belongs to one event loop, and a module-level client meets many. So by default there is none.
        client = (
            nullcontext(installation.http) if installation.http else httpx2.AsyncClient(verify=tls_context())
        )
        url = f"{installation.url}/{path}"
        try:
            async with (
                client as http,
                http.stream(
                    "POST", url, content=content, headers=headers, timeout=installation.silence
                ) as response,
            ):
                if not response.is_success or not _is_answer_to(operation, response):
                    await response.aread()
                    refused = refusal(response)
                    if refused.code == "too_many_streams":
                        installation.warn_of_stream_cap()
                    raise refused
                yield response
        except httpx2.RequestError as error:
            raise unreachable() from error

    async def json(self, operation: str, fields: Mapping[str, Any]) -> Any:
        async with self.open(operation, fields) as response:
            await response.aread()
        try:
            return response.json()
        except ValueError as error:  # A body with no declared length was cut short.
            raise unreachable() from error

    async def file(self, attachment_id: str) -> httpx2.Response:
        async with self.open("read_file", {"attachment_id": attachment_id}) as response:
            await response.aread()
        return response

    async def call(self, operation: str, **fields: object) -> Any:
        return await self.retrying(lambda: self.json(operation, fields))

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Every command is idempotent, so one whose answer was lost is safe to repeat."""
        for tries in range(1, COMMAND_TRIES):
            try:
                return await attempt()
            except FormationError as error:
                if not error.transient or error.status == 429:
                    raise
                await self.back_off(tries, error.retry_after)
        return await attempt()

    async def back_off(self, failures: int, retry_after: float | None = None) -> None:
        """Waits as long as the server asked, plus jitter that grows with `failures`."""
        jitter = failures and min(
            LONGEST_BACKOFF_SECONDS, self.installation.backoff * 2 ** min(failures - 1, 32)
        )
        await asyncio.sleep((retry_after or 0) + random.uniform(jitter / 2, jitter))


def _is_answer_to(operation: str, response: httpx2.Response) -> bool:
    """As opposed to some other site's page."""
    if operation == "read_file":
        return response.headers.get("content-disposition", "").startswith("attachment")
    expected = "text/event-stream" if operation == "stream" else "application/json"
    return response.headers.get("content-type", "").startswith(expected)
