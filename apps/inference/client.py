"""Asking a model: `build_request` words the request, and `send` makes it, exactly once."""

import asyncio
from collections.abc import AsyncGenerator

from apps.inference import history, limits
from apps.inference.chat_decoder import ChatDecoder
from apps.inference.chat_request import chat_fields
from apps.inference.decoder import Decoder, Json
from apps.inference.failures import ErrorResponse
from apps.inference.reader import ResponseReader
from apps.inference.responses_decoder import LateCommentary, ResponsesDecoder
from apps.inference.responses_request import responses_fields
from apps.inference.types import Completion, Endpoint, ModelEvent, Prompt, ProviderError, Usage
from formation.limits import RESERVED_PARAMETERS
from formation.text import storable, storable_json

_late_labellers: set[tuple[str, str]] = set()
"""The addresses and models that this process has seen mark commentary only after streaming it."""


def build_request(endpoint: Endpoint, prompt: Prompt, *, stream: bool) -> Json:
    """The request's JSON body. It holds no secret, and Postgres can store it."""
    prompt = history.prepare(prompt, endpoint.answer_mode)
    body: Json = {"model": endpoint.model.strip(), "stream": stream}
    body |= responses_fields(prompt) if endpoint.api == "responses" else chat_fields(prompt)
    if endpoint.api == "chat_completions":
        body["stream_options"] = {"include_usage": True}
    body |= {name: value for name, value in endpoint.parameters.items() if name not in RESERVED_PARAMETERS}
    if not stream:
        body["stream_options"] = None
    if not prompt.tools:
        body["parallel_tool_calls"] = None
    elif prompt.answering:
        body["tool_choice"] = "none"
    elif prompt.must_call_tool:
        body["tool_choice"] = "required"
    return storable_json({name: value for name, value in body.items() if value is not None})


async def send(
    endpoint: Endpoint, body: Json, *, answering: bool = False
) -> AsyncGenerator[ModelEvent, None]:
    """Yield text (if the body asks for a stream) and usage, then a `Completion`, or raise `ProviderError`.

    A task of its own reads the response. So all the text that arrives while the caller is busy comes as one
    piece, and a busy caller never looks like a stalled provider.
    """
    decoder = _decoder(endpoint, body, answering=answering)
    news = asyncio.Event()
    reader = asyncio.create_task(ResponseReader(endpoint, body, decoder, news.set).run())
    reader.add_done_callback(lambda _: news.set())
    try:
        finished = False
        while not finished:
            await news.wait()
            news.clear()
            finished = reader.done()
            for event in decoder.take():
                if body["stream"] or isinstance(event, Usage):
                    yield event
    finally:
        if reader.cancel():
            await asyncio.wait([reader])
    outcome = reader.result()
    if isinstance(outcome, LateCommentary):
        _late_labellers.add((endpoint.base_url, endpoint.model))
    if isinstance(outcome, ProviderError):
        raise _for_the_ledger(
            outcome, endpoint, blame_answer_mode=answering and _follows_tools(endpoint, body)
        )
    yield Completion(outcome)


def _decoder(endpoint: Endpoint, body: Json, *, answering: bool) -> Decoder:
    if endpoint.api != "responses":
        return ChatDecoder(allow_missing_finish_reason=endpoint.allow_missing_finish_reason)
    # Most models have no phases and must stream, so text with none is held only where commentary is likely.
    may_comment = (
        ("tools" in body and not answering)
        or any("phase" in item for item in body["input"])
        or (endpoint.base_url, endpoint.model) in _late_labellers
    )
    return ResponsesDecoder(
        allow_missing_finish_reason=endpoint.allow_missing_finish_reason,
        hold_unlabelled=may_comment or not body["stream"],
        token_limit=body.get("max_output_tokens"),
    )


def _follows_tools(endpoint: Endpoint, body: Json) -> bool:
    items = body.get("messages") or body.get("input", [])
    has_results = any("tool_call_id" in item or "call_id" in item for item in items)
    return has_results or endpoint.answer_mode != "no_tools"


def _for_the_ledger(error: ProviderError, endpoint: Endpoint, *, blame_answer_mode: bool) -> ProviderError:
    """A fresh error, with no chain of causes that a log could print, and a detail that is fit to store."""
    summary, detail = str(error), error.detail
    if blame_answer_mode and isinstance(error, ErrorResponse) and error.is_unexplained_refusal:
        summary += f" It may not accept answer_mode {endpoint.answer_mode}: try another answer_mode."
    if key := endpoint.api_key.strip():
        detail = detail.replace(key, "[api_key]")
    return ProviderError(
        summary,
        code=error.code,
        retryable=error.retryable,
        retry_after=error.retry_after,
        detail=storable(detail[: limits.DETAIL_CHARACTERS]),
        reason=error.reason,
        partial_text=error.partial_text,
        fits_fraction=error.fits_fraction,
    )
