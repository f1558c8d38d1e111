"""One HTTP request through the openai SDK, on connections that the whole event loop shares."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache
from typing import Any

import httpx2
import openai

from apps.inference import limits
from apps.inference.decoder import Json
from apps.inference.failures import http_error
from apps.inference.types import Endpoint, ProviderError

_CHAT_PATH, _RESPONSES_PATH = "/chat/completions", "/responses"
_NO_LIMIT = 0

_tls_context = cache(httpx2.create_ssl_context)


class _Sdk(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        # The SDK's own would carry OPENAI_ORG_ID, OPENAI_CUSTOM_HEADERS and the like to every provider.
        return {"Content-Type": "application/json", "User-Agent": self.user_agent}


_sdks: dict[asyncio.AbstractEventLoop, AsyncGenerator[_Sdk, None]] = {}


async def post(endpoint: Endpoint, body: Json) -> httpx2.Response:
    """Return a 2xx response with its body unread. The caller closes it."""
    loop = asyncio.get_running_loop()
    if loop not in _sdks:
        _sdks[loop] = _sdk_for_life_of(loop)
    sdk = await anext(_sdks[loop])
    return await sdk.post(
        _url(endpoint),
        body=body,
        cast_to=httpx2.Response,
        stream=True,
        options={"headers": _headers(endpoint)},
    )


async def read_at_most(response: httpx2.Response, size: int) -> bytes:
    content = bytearray()
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            content += chunk
            if len(content) >= size:
                break
    return bytes(content[:size])


async def _sdk_for_life_of(loop: asyncio.AbstractEventLoop) -> AsyncGenerator[_Sdk, None]:
    """A generator, because a loop closes those as it ends. Each request brings its own address and key."""
    # The SDK's default transport costs about three times as much CPU for each chunk.
    http_client = openai.DefaultAioHttpClient(
        verify=_tls_context(),
        limits=httpx2.Limits(max_connections=_NO_LIMIT, keepalive_expiry=30),
        follow_redirects=False,
        event_hooks={"response": [_raise_for_status]},
    )
    timeout = httpx2.Timeout(None, connect=limits.CONNECT_SECONDS)
    try:
        sdk = _Sdk(api_key="unused", base_url="", max_retries=0, timeout=timeout, http_client=http_client)
        while True:
            yield sdk
    finally:
        del _sdks[loop]
        await http_client.aclose()


async def _raise_for_status(response: httpx2.Response) -> None:
    """Runs before the SDK's own check, which would read an error body of any size."""
    if not response.is_success:
        content = await read_at_most(response, limits.ERROR_BODY_BYTES)
        retry_after = response.headers.get("retry-after", "")
        raise http_error(response.status_code, content.decode(errors="replace"), retry_after=retry_after)


def _url(endpoint: Endpoint) -> str:
    address, mark, query = endpoint.base_url.strip().partition("?")
    if not address.lower().startswith(("http://", "https://")):
        raise ProviderError("The model's base_url must begin with http:// or https://.", retryable=False)
    # People paste the address of the route as often as that of the API.
    base = address.rstrip("/").removesuffix(_CHAT_PATH).removesuffix(_RESPONSES_PATH)
    return base + (_RESPONSES_PATH if endpoint.api == "responses" else _CHAT_PATH) + mark + query


def _headers(endpoint: Endpoint) -> dict[str, str | openai.Omit]:
    key = endpoint.api_key.strip()
    if not (key.isascii() and key.isprintable()):
        raise ProviderError("The model's api_key holds a character that no key has.", retryable=False)
    return {
        "Authorization": f"Bearer {key}" if key else openai.omit,
        "X-Title": "Formation" if endpoint.api == "openrouter" else openai.omit,
    }
