"""One HTTP request, never repeated, on connections that the whole event loop shares."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache

import httpx2
from httpx_aiohttp.httpx2 import Httpx2AiohttpClient

from apps.inference import failures, limits
from apps.inference.decoder import Json
from apps.inference.types import Endpoint, ProviderError
from apps.inference.wire_format import WireFormat

_NO_LIMIT = 0
# They come along with headers that are copied from another request, and would misdescribe this one.
_BODY_HEADERS = ("content-length", "content-type", "content-encoding", "transfer-encoding")

_tls_context = cache(httpx2.create_ssl_context)
_clients: dict[asyncio.AbstractEventLoop, AsyncGenerator[httpx2.AsyncClient, None]] = {}


async def post(wire_format: WireFormat, endpoint: Endpoint, body: Json) -> httpx2.Response:
    """Return a 2xx response with its body unread. The caller closes it."""
    loop = asyncio.get_running_loop()
    if loop not in _clients:
        _clients[loop] = _client_for_life_of(loop)
    client = await anext(_clients[loop])
    request = client.build_request(
        "POST", _url(wire_format, endpoint), json=body, headers=_headers(wire_format, endpoint)
    )
    response = await client.send(request, stream=True)
    if response.is_success:
        return response
    async with aclosing(response):
        content = await read_at_most(response, limits.ERROR_BODY_BYTES)
    retry_after = response.headers.get("retry-after", "")
    raise failures.http_error(response.status_code, content.decode(errors="replace"), retry_after=retry_after)


async def read_at_most(response: httpx2.Response, size: int) -> bytes:
    content = bytearray()
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            content += chunk
            if len(content) >= size:
                break
    return bytes(content[:size])


async def _client_for_life_of(loop: asyncio.AbstractEventLoop) -> AsyncGenerator[httpx2.AsyncClient, None]:
    """A generator, because a loop closes those as it ends. Each request brings its own address and key."""
    # A plain httpx2 client on aiohttp. The default transport costs about three times as much CPU for each chunk.
    client = Httpx2AiohttpClient(
        verify=_tls_context(),
        limits=httpx2.Limits(max_connections=_NO_LIMIT, keepalive_expiry=30),
        timeout=httpx2.Timeout(None, connect=limits.CONNECT_SECONDS),
        follow_redirects=False,
        headers={"User-Agent": "Formation"},
    )
    try:
        while True:
            yield client
    finally:
        del _clients[loop]
        await client.aclose()


def _url(wire_format: WireFormat, endpoint: Endpoint) -> str:
    address, mark, query = endpoint.base_url.strip().partition("?")
    if not address.lower().startswith(("http://", "https://")):
        raise ProviderError("The model's base_url must begin with http:// or https://.", retryable=False)
    return wire_format.url(address.rstrip("/")) + mark + query


def _headers(wire_format: WireFormat, endpoint: Endpoint) -> httpx2.Headers:
    key = endpoint.api_key.strip()
    if not (key.isascii() and key.isprintable()):
        raise ProviderError("The model's api_key holds a character that no key has.", retryable=False)
    headers = httpx2.Headers(wire_format.headers(key))
    headers.update(
        {name: text for name, text in endpoint.headers.items() if name.lower() not in _BODY_HEADERS}
    )
    return headers
