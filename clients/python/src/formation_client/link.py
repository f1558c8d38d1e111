"""One signed HTTP exchange at a time, with a limit on silence. Retrying is the caller's business."""

import asyncio
import json
import random
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx2

from .errors import refusal, unreachable
from .signing import sign

ROUTES = {
    "send": ("generic/events", None),
    "snapshot": ("generic/conversations/snapshot", "snapshot_conversation"),
    "stream": ("generic/conversations/stream", "stream_conversation"),
    "cancel": ("generic/runs/cancel", "cancel_run"),
}
LONGEST_BACKOFF_SECONDS = 10

tls_context = cache(httpx2.create_ssl_context)


@dataclass(frozen=True)
class Installation:
    url: str
    id: str
    secret: str = field(repr=False)
    silence: float
    backoff: float
    http: httpx2.AsyncClient | None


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
        body = json.dumps(
            {key: value for key, value in values.items() if value is not None}, ensure_ascii=False
        )
        # Unescaped, 100,000 emoji fit the size limit. Only lone surrogates need escaping.
        content = body.encode(errors="backslashreplace")
        timestamp = str(int(time.time()))
        headers = {
            "Content-Type": "application/json",
            "X-Mesh-Install": installation.id,
            "X-Mesh-Timestamp": timestamp,
            "X-Mesh-Signature": sign(installation.secret, timestamp, content),
        }
        accept = "text/event-stream" if operation == "stream" else "application/json"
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
                if not response.is_success or not response.headers.get("content-type", "").startswith(accept):
                    await response.aread()
                    raise refusal(response)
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

    async def back_off(self, failures: int, retry_after: float | None = None) -> None:
        """Waits as long as the server asked, plus jitter that grows with `failures`."""
        jitter = failures and min(
            LONGEST_BACKOFF_SECONDS, self.installation.backoff * 2 ** min(failures - 1, 32)
        )
        await asyncio.sleep((retry_after or 0) + random.uniform(jitter / 2, jitter))
