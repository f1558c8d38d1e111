"""Fetching a file from a platform's own hosts, and from nowhere else."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath

import httpx2

from apps.connectors.chat.errors import TryLater
from apps.connectors.chat.files import ELSEWHERE, NOT_HANDED_OVER, TOO_LARGE, Unusable
from apps.connectors.chat.transport import new_client, throttled
from formation.limits import FILE_BYTES

_SECONDS = 30
_REDIRECTS = 3


def is_at(url: httpx2.URL, origin: str, *, subdomains: bool = False) -> bool:
    own = httpx2.URL(origin)
    at_host = url.host == own.host or (subdomains and url.host.endswith(f".{own.host}"))
    return at_host and (url.scheme, url.port, url.userinfo) == (own.scheme, own.port, b"")


async def download(
    platform: str,
    url: str,
    *,
    name: str,
    trusted: Callable[[httpx2.URL], bool],
    headers: Mapping[str, str] | None = None,
) -> bytes:
    """Raises `Unusable` or `TryLater`. `trusted` judges each redirect too."""
    try:
        target = httpx2.URL(url)
        async with new_client() as client, asyncio.timeout(_SECONDS):
            for _ in range(1 + _REDIRECTS):
                if not trusted(target):
                    raise Unusable(ELSEWHERE)
                async with client.stream("GET", target, headers=headers) as response:
                    if response.next_request is None:
                        return await _read(platform, response, name)
                    target = response.next_request.url
    except (httpx2.InvalidURL, UnicodeError):
        raise Unusable(ELSEWHERE) from None
    except (httpx2.HTTPError, TimeoutError):
        # The library's errors may quote the URL, which can hold a token.
        raise TryLater(f"{platform} did not send the file.") from None
    raise Unusable(NOT_HANDED_OVER)


async def _read(platform: str, response: httpx2.Response, name: str) -> bytes:
    if response.status_code == 429:
        raise throttled(platform, response.headers.get("Retry-After"))
    if response.is_server_error:
        raise TryLater(f"{platform} answered HTTP {response.status_code}.")
    # Slack and SharePoint refuse with a sign-in page, under status 200. It would pass for a text file.
    is_page = response.headers.get("Content-Type", "").startswith("text/html")
    is_download = response.headers.get("Content-Disposition", "").startswith("attachment")
    signing_in = is_page and not is_download and PurePosixPath(name).suffix.lower() not in (".html", ".htm")
    if signing_in or not response.is_success:
        raise Unusable(NOT_HANDED_OVER)
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > FILE_BYTES:
            raise Unusable(TOO_LARGE)
    return bytes(data)
