"""Keeps a request inside the window of an Ollama server, which would otherwise cut it and say nothing.

On its compatible APIs, Ollama drops the oldest messages, then the start of the prompt, and more of the prompt if the
answer needs the room. Its own API can be told to refuse instead. So each prompt is first tried there, for one token.
That gives its exact size, and leaves it in the server's cache for the real request.
"""

import asyncio
import json
import re
from contextlib import suppress

import httpx2

from apps.inference import transport
from apps.inference.decoder import Json, as_count, as_objects, as_text
from apps.inference.failures import ErrorResponse
from apps.inference.media import Contents
from apps.inference.types import Endpoint, ProviderError
from apps.inference.wire_format import WireFormat

IS_OLLAMA = "ollama"
_SILENCES = "ollama_checks_unanswered"

_COMPATIBLE_ROUTE = re.compile(r"([^?]*)/v1/(?:chat/completions|responses|messages)(\?.*)?")
_PASSING_FAULTS = (408, 429, 502, 503, 504)
# Ollama answers at once. A server that answers requests but not this question is asked it only so often, since one
# silence may be Ollama starting up.
_CHECK_SECONDS = 2
_MOST_SILENCES = 3
# The two APIs may word one prompt a little differently.
_SPARE_TOKENS = 16
# The least part of the window that a prompt must leave to the answer.
_ANSWER_SHARE = 1 / 8
_BYTES_PER_TOKEN = 4


class OllamaWindow:
    """For one request. It does nothing once the server is known to be another kind."""

    def __init__(self, wire_format: WireFormat, endpoint: Endpoint, contents: Contents | None) -> None:
        self._wire_format, self._endpoint, self._contents = wire_format, endpoint, contents
        self.learned: Json = {}
        self._crowded: ProviderError | None = None

    async def fitted(self, body: Json) -> Json:
        """The body, with a token limit that the window has room for. Raises if the prompt leaves too little."""
        if not await self._is_ollama():
            return body
        prompt = self._wire_format.for_ollama(body)
        try:
            tokens = await self._size_of(prompt)
        except ErrorResponse as error:
            if error.reason == "context_overflow":
                # It gives no numbers. A guess that is too low only costs another trial.
                guess = len(json.dumps(prompt, ensure_ascii=False).encode()) // _BYTES_PER_TOKEN
                raise _overflow(await self._window(), guess, detail=error.detail) from None
            if error.retryable:
                raise
            # The real request gets its own refusal, in the words of its own API.
            return body
        if not (tokens and (window := await self._window())):
            return body
        field, room = self._wire_format.token_limit_field, window - tokens - _SPARE_TOKENS
        if 0 < (as_count(body.get(field)) or 0) <= room:
            return body
        overflow = _overflow(window, tokens, detail=f"The prompt has {tokens} tokens.")
        if room < window * _ANSWER_SHARE:
            raise overflow
        self._crowded = overflow if tokens > window / 2 else None
        return body | {field: room}

    def explain(self, error: ProviderError) -> ProviderError:
        """An answer that a long prompt left no room for can be had with a shorter one."""
        return self._crowded if self._crowded and error.reason == "token_limit" else error

    async def _is_ollama(self) -> bool:
        known = self._endpoint.learned.get(IS_OLLAMA)
        if known is False or self._endpoint.api == "openrouter" or not self._url("ps"):
            return False
        if known:
            return True
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                found = isinstance((await self._ask("ps")).get("models"), list)
        except (TimeoutError, httpx2.TransportError):
            silences = self._endpoint.learned.get(_SILENCES, 0) + 1
            self.learned = {_SILENCES: silences} if silences < _MOST_SILENCES else {IS_OLLAMA: False}
            return False
        except ErrorResponse as error:
            if error.status in _PASSING_FAULTS:
                return False
            found = False
        self.learned = {IS_OLLAMA: found}
        return found

    async def _size_of(self, prompt: Json) -> int | None:
        trial = {"model": self._endpoint.model.strip(), "stream": False, "truncate": False, "shift": False}
        answer = await self._ask("chat", trial | prompt | {"options": {"num_predict": 1}})
        return as_count(answer.get("prompt_eval_count"))

    async def _window(self) -> int | None:
        """Asked each time, as it changes with the server's settings. A model in Ollama's cloud is not listed."""
        name = _full_name(self._endpoint.model)
        try:
            loaded = as_objects((await self._ask("ps")).get("models"))
        except ErrorResponse as error:
            if error.retryable:
                raise
            return None
        ours = (each for each in loaded if _full_name(as_text(each.get("name"))) == name)
        return as_count(next(ours, {}).get("context_length"))

    async def _ask(self, route: str, body: Json | None = None) -> Json:
        content = await transport.fetch(
            self._url(route), self._wire_format, self._endpoint, body, self._contents
        )
        with suppress(ValueError):
            if isinstance(answer := json.loads(content), dict):
                return answer
        return {}

    def _url(self, route: str) -> str:
        """Empty if the endpoint's address cannot be Ollama's."""
        match = _COMPATIBLE_ROUTE.fullmatch(transport.url_of(self._wire_format, self._endpoint))
        return f"{match[1]}/api/{route}{match[2] or ''}" if match else ""


def _full_name(model: str) -> str:
    name = model.strip().lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


def _overflow(window: int | None, tokens: int, *, detail: str) -> ProviderError:
    size = f" of {window:,} tokens" if window else ""
    return ProviderError(
        f"The prompt and its answer do not fit Ollama's window{size}. OLLAMA_CONTEXT_LENGTH enlarges it.",
        retryable=False,
        detail=detail,
        reason="context_overflow",
        fits_fraction=min(window / tokens, 1) * (1 - _ANSWER_SHARE) if window else None,
    )
