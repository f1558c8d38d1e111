"""One HTTP request to a platform, sent at most once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

import httpx2
from django.db.models import F
from django.db.models.functions import Now

from apps.connectors.chat.errors import OutcomeUnknown, Throttled, TryLater, Unauthorized
from apps.connectors.models import Cooldown
from formation.database import in_thread
from formation.outbound import tls_context

CALL_SECONDS = 10
_CONNECT_SECONDS = 4
_LONGEST_PAUSE_SECONDS = 3600


def new_client() -> httpx2.AsyncClient:
    """A connection for each call: a kept one that has gone stale would turn "not sent" into "unknown"."""
    return httpx2.AsyncClient(verify=tls_context(), timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS))


async def call_platform(
    platform: str, method: str, url: str, *, seconds: float = CALL_SECONDS, **request: Any
) -> httpx2.Response:
    # The library's errors may quote the URL, which for Telegram holds the token.
    try:
        async with new_client() as client, asyncio.timeout(seconds):
            response = await client.request(method, url, **request)
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
        raise TryLater(f"{platform} cannot be reached.") from None
    except (httpx2.LocalProtocolError, UnicodeEncodeError):
        raise Unauthorized(platform, "the token holds characters that no token has") from None
    except (httpx2.HTTPError, TimeoutError):
        raise OutcomeUnknown(f"{platform} did not answer.") from None
    if response.is_server_error:
        raise OutcomeUnknown(f"{platform} answered HTTP {response.status_code}.")
    return response


def json_object(response: httpx2.Response) -> dict[str, Any]:
    """The body, or nothing if it is not a JSON object, as when a proxy answered."""
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def unlike_the_api(platform: str, response: httpx2.Response) -> str:
    """What to say of a response that holds neither a result nor one of the platform's errors."""
    what = "a web page" if response.content.lstrip().startswith(b"<") else "no result"
    return (
        f"A request to {platform} got {what} (HTTP {response.status_code}). "
        "A proxy or a firewall may have answered in its place."
    )


def throttled(platform: str, retry_after: object) -> Throttled:
    seconds = int(str(retry_after)) if str(retry_after).isdecimal() else 1
    return Throttled(platform, min(max(seconds, 1), _LONGEST_PAUSE_SECONDS))


@asynccontextmanager
async def honouring_pauses(platform: str, connector_id: UUID, quota: str) -> AsyncIterator[None]:
    """Enter only if the platform has asked no process to leave that quota alone."""
    if remaining := await in_thread(_remaining_pause, connector_id, quota):
        raise Throttled(platform, remaining.total_seconds())
    try:
        yield
    except Throttled as pause:
        await in_thread(_record_pause, connector_id, quota, pause.seconds)
        raise


def _remaining_pause(connector_id: UUID, quota: str) -> timedelta | None:
    pauses = Cooldown.objects.filter(connector_id=connector_id, quota=quota, until__gt=Now())
    return pauses.values_list(F("until") - Now(), flat=True).first()


def _record_pause(connector_id: UUID, quota: str, seconds: float) -> None:
    Cooldown.objects.filter(connector_id=connector_id, until__lt=Now() - timedelta(hours=1)).delete()
    Cooldown.objects.bulk_create(
        [Cooldown(connector_id=connector_id, quota=quota, until=Now() + timedelta(seconds=seconds))],
        update_conflicts=True,
        unique_fields=["connector", "quota"],
        update_fields=["until"],
    )
