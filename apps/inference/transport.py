"""One HTTP request, never repeated, on connections that the whole event loop shares."""

import asyncio
import threading
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING

import httpx2
from httpx_aiohttp.httpx2 import Httpx2AiohttpClient

from apps.inference import failures, limits
from apps.inference.decoder import Json
from apps.inference.media import Contents
from apps.inference.types import Endpoint, ProviderError
from apps.inference.wire_format import WireFormat

if TYPE_CHECKING:
    from apps.inference.sdk import Sdk

_NO_LIMIT = 0
# They come along with headers that are copied from another request, and would misdescribe this one.
_BODY_HEADERS = ("content-length", "content-type", "content-encoding", "transfer-encoding")

_tls_context = cache(httpx2.create_ssl_context)
_clients: dict[asyncio.AbstractEventLoop, AsyncGenerator["_Clients", None]] = {}
_sdk_loaded = threading.Event()


class _Clients:
    def __init__(self) -> None:
        # A plain httpx2 client on aiohttp. The default transport costs about three times as much CPU for each chunk.
        self.http = Httpx2AiohttpClient(
            verify=_tls_context(),
            limits=httpx2.Limits(max_connections=_NO_LIMIT, keepalive_expiry=30),
            timeout=httpx2.Timeout(None, connect=limits.CONNECT_SECONDS),
            follow_redirects=False,
            headers={"User-Agent": "Formation"},
            # The SDK would read an error's body to its end, however long.
            event_hooks={"response": [_raise_for_error]},
        )

    @cached_property
    def sdk(self) -> "Sdk":
        from apps.inference.sdk import Sdk

        return Sdk(self.http)


async def load_sdk() -> None:
    """In a thread, as it takes half a second. A worker begins this as it starts, and a request waits for it."""
    if not _sdk_loaded.is_set():
        await asyncio.to_thread(import_module, "apps.inference.sdk")
        _sdk_loaded.set()


async def post(
    wire_format: WireFormat, endpoint: Endpoint, body: Json, contents: Contents | None
) -> httpx2.Response:
    """Return a 2xx response with its body unread. The caller closes it."""
    url, headers = url_of(wire_format, endpoint), _headers(wire_format, endpoint)
    # The SDK would write the whole body out, and keep it until the response has ended.
    if wire_format.uses_openai_sdk and not contents:
        return await (await _shared_clients()).sdk.open(url, headers, body)
    return await _open(url, headers, body, contents)


async def fetch(
    url: str,
    wire_format: WireFormat,
    endpoint: Endpoint,
    body: Json | None = None,
    contents: Contents | None = None,
) -> bytes:
    """Ask another route of the endpoint's server, with a GET if there is no body."""
    async with aclosing(await _open(url, _headers(wire_format, endpoint), body, contents)) as response:
        return await read_at_most(response, limits.EVENT_BYTES)


async def _open(
    url: str, headers: httpx2.Headers, body: Json | None, contents: Contents | None
) -> httpx2.Response:
    client = (await _shared_clients()).http
    if body and contents:
        length, pieces = contents.written(body)
        # Some servers refuse a body whose length is not stated.
        headers.update({"Content-Type": "application/json", "Content-Length": str(length)})
        request = client.build_request("POST", url, content=pieces, headers=headers)
    else:
        request = client.build_request("GET" if body is None else "POST", url, json=body, headers=headers)
    return await client.send(request, stream=True)


async def _raise_for_error(response: httpx2.Response) -> None:
    if not response.is_success:
        text = (await read_at_most(response, limits.ERROR_BODY_BYTES)).decode(errors="replace")
        raise failures.http_error(
            response.status_code, text, retry_after=response.headers.get("retry-after", "")
        )


async def read_at_most(response: httpx2.Response, size: int) -> bytes:
    content = bytearray()
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            content += chunk
            if len(content) >= size:
                break
    return bytes(content[:size])


async def _shared_clients() -> _Clients:
    loop = asyncio.get_running_loop()
    if loop not in _clients:
        _clients[loop] = _clients_for_life_of(loop)
    return await anext(_clients[loop])


async def _clients_for_life_of(loop: asyncio.AbstractEventLoop) -> AsyncGenerator[_Clients, None]:
    """A generator, because a loop closes those as it ends. Each request brings its own address and key."""
    clients = _Clients()
    try:
        while True:
            yield clients
    finally:
        del _clients[loop]
        await clients.http.aclose()


def url_of(wire_format: WireFormat, endpoint: Endpoint) -> str:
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
