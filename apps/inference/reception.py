"""Reads one response into its decoder, within the deadlines and the size limits."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing

import aiohttp
import httpx2

from apps.inference import failures, limits, transport
from apps.inference.decoder import Decoder, Json, as_count
from apps.inference.media import Contents
from apps.inference.ollama.window import OllamaWindow
from apps.inference.thinkers import thinks_in_silence
from apps.inference.types import AssistantMessage, Endpoint, ProviderError
from apps.inference.wire_format import WireFormat

_EVENT_LIMIT = f"{limits.EVENT_BYTES // 2**20} MiB in one piece"
_NETWORK_ERRORS = (httpx2.HTTPError, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
# aiohttp names its own TLS argument in each failure to connect, even over plain HTTP.
_TLS_SETTING = re.compile(r" ssl:(<[^<>]*>|\w+)")


class Reception:
    def __init__(
        self,
        wire_format: WireFormat,
        endpoint: Endpoint,
        body: Json,
        contents: Contents | None,
        decoder: Decoder,
        window: OllamaWindow,
        on_event: Callable[[], None],
    ) -> None:
        self._wire_format, self._endpoint, self._body = wire_format, endpoint, body
        self._contents = contents
        self._decoder, self._window, self._on_event = decoder, window, on_event
        self._now = asyncio.get_running_loop().time
        self._total_deadline = self._now() + endpoint.total_timeout
        self._timeout = asyncio.timeout_at(self._total_deadline)
        self._timer_good_until = 0.0
        self._opening_bytes = b""
        self._at_eof = False

    async def run(self) -> AssistantMessage | ProviderError:
        try:
            await self._read_to_the_end()
            return self._decoder.finish()
        except Exception as error:
            return self._explain(error)

    async def _read_to_the_end(self) -> None:
        try:
            async with self._timeout:
                await self._read()
        except (TimeoutError, *_NETWORK_ERRORS):
            if not self._decoder.ended:
                raise

    async def _read(self) -> None:
        streamed = self._wire_format.is_streamed(self._body)
        # A whole response shows no progress until it is complete.
        if streamed:
            self._note_progress()
        body = await self._window.fitted(self._body)
        self._decoder.token_limit = as_count(body.get(self._wire_format.token_limit_field))
        if streamed:
            self._note_progress()
        posting = transport.post(self._wire_format, self._endpoint, body, self._contents)
        async with aclosing(await posting) as response:
            # Some servers ignore `stream`, and some answer a streamed request with a plain JSON error.
            content_type = response.headers.get("content-type", "").lower()
            if "event-stream" in content_type or (streamed and "json" not in content_type):
                await self._read_stream(response)
                return
            content = await transport.read_at_most(response, limits.EVENT_BYTES + 1)
        if len(content) > limits.EVENT_BYTES:
            raise failures.too_large(_EVENT_LIMIT)
        self._decoder.feed(content.decode("utf-8-sig", "replace"), whole=True)

    async def _read_stream(self, response: httpx2.Response) -> None:
        decoder, saw_event = self._decoder, False
        headers = {"content-type": "text/event-stream; charset=utf-8-sig"}
        stream = httpx2.Response(
            200, headers=headers, content=self._bytes(response), request=response.request
        )
        decoder.thinking = thinks_in_silence(self._endpoint.model)
        if decoder.thinking:
            self._note_progress()
        async for event in httpx2.EventSource(stream, max_event_size=limits.EVENT_BYTES):
            if not event.data.strip() or event.event == decoder.keep_alive_event:
                continue
            saw_event, before, had_ended = True, (decoder.size, decoder.thinking), decoder.ended
            try:
                decoder.feed(event.data)
            except ProviderError:
                if had_ended:
                    return
                if self._at_eof:
                    raise failures.cut_inside_event() from None
                raise
            self._on_event()
            if decoder.ended and not had_ended:
                self._allow(limits.DRAIN_SECONDS)
            elif not had_ended and (decoder.size, decoder.thinking) != before:
                self._note_progress()
        if not saw_event:
            raise failures.malformed(f"No events in: {self._opening_bytes.decode(errors='replace')}")

    async def _bytes(self, response: httpx2.Response) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in response.aiter_bytes():
            if size < limits.ERROR_BODY_BYTES:
                self._opening_bytes += chunk
            size += len(chunk)
            if size > limits.STREAM_BYTES:
                raise failures.too_large(f"{limits.STREAM_BYTES // 2**20} MiB")
            yield chunk
        # The parser would silently drop a last event that lacks its blank line.
        self._at_eof = True
        yield b"\n\n"

    def _note_progress(self) -> None:
        if self._decoder.thinking:
            if self._timeout.when() != self._total_deadline:
                self._timer_good_until = 0
                self._timeout.reschedule(self._total_deadline)
        # Moving the timer costs about as much as decoding a chunk, so each move leaves 1% to spare.
        elif (now := self._now()) >= self._timer_good_until:
            spare = self._endpoint.idle_timeout / 100
            self._timer_good_until = now + spare
            self._allow(self._endpoint.idle_timeout + spare)

    def _allow(self, seconds: float) -> None:
        self._timeout.reschedule(min(self._now() + seconds, self._total_deadline))

    def _explain(self, error: Exception) -> ProviderError:
        retryable = True
        match error:
            case ProviderError():
                return error
            case httpx2.SSEError():
                return failures.too_large(_EVENT_LIMIT)
            case RecursionError():
                return failures.malformed("The JSON is nested too deeply.")
            case TimeoutError() if self._timeout.when() == self._total_deadline:
                summary = (
                    f"The response took over {self._endpoint.total_timeout:g} s (total_timeout_seconds)."
                )
            case TimeoutError():
                summary = f"No progress for {self._endpoint.idle_timeout:g} s (idle_timeout_seconds)."
            case httpx2.HTTPError(
                __cause__=aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError()
            ):
                summary = "The provider could not be reached. Check the model's base_url."
            case httpx2.InvalidURL() | httpx2.UnsupportedProtocol():
                summary, retryable = "The model's base_url is not a valid address.", False
            case _ if isinstance(error, _NETWORK_ERRORS):
                summary = "The connection to the provider broke."
            case _:
                summary, retryable = f"The request failed with {type(error).__name__}.", False
        detail = _TLS_SETTING.sub("", f"{type(error).__name__}: {error}")
        return ProviderError(
            summary, retryable=retryable, detail=detail, reason="unavailable" if retryable else ""
        )
