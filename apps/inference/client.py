"""Making a request to a model, exactly once."""

import asyncio
from collections.abc import AsyncGenerator

from apps.inference import failures, limits, transport
from apps.inference.decoder import Json
from apps.inference.failures import ErrorResponse
from apps.inference.formats.table import WIRE_FORMATS
from apps.inference.media import Contents, without_contents
from apps.inference.ollama.window import OllamaWindow
from apps.inference.reception import Reception
from apps.inference.types import AnswerText, Completion, Endpoint, Learned, ModelEvent, ProviderError
from formation.text import storable

# A header's value may be "1" or "true", and masking those would garble an error.
_SHORTEST_SECRET = 7
_GATEWAY_TIMEOUTS = (504, 524)


async def send(
    endpoint: Endpoint,
    body: Json,
    *,
    answering: bool = False,
    public: bool = False,
    contents: Contents | None = None,
) -> AsyncGenerator[ModelEvent, None]:
    """Yield text (if the body asks for a stream) and other events, then a `Completion`, or raise `ProviderError`.

    A task of its own reads the response. So all the text that arrives while the caller is busy comes as one
    piece, and a busy caller never looks like a stalled provider. `contents` reads `attachments_in(body)`, and
    what that raises is raised here.
    With `public`, readers may see a remark before a call, so text is not held back in case it is one.
    """
    wire_format = WIRE_FORMATS[endpoint.api]
    decoder, streamed = (
        wire_format.decoder(endpoint, body, public=public or answering),
        wire_format.is_streamed(body),
    )
    if wire_format.uses_openai_sdk:
        await transport.load_sdk()
    news, window = asyncio.Event(), OllamaWindow(wire_format, endpoint, contents)
    reception = asyncio.create_task(
        Reception(wire_format, endpoint, body, contents, decoder, window, news.set).run()
    )
    reception.add_done_callback(lambda _: news.set())
    try:
        finished = False
        while not finished:
            await news.wait()
            news.clear()
            finished = reception.done()
            for event in decoder.take():
                if streamed or not isinstance(event, AnswerText):
                    yield event
    finally:
        if reception.cancel():
            await asyncio.wait([reception])
    if contents and contents.failure:
        raise contents.failure
    outcome = reception.result()
    if isinstance(outcome, ProviderError):
        error = window.explain(outcome)
        if isinstance(error, ErrorResponse):
            suspects = (each for each in wire_format.optional_fields if each.explains(error, endpoint, body))
            if not streamed and error.status in _GATEWAY_TIMEOUTS:
                error = failures.gateway_timeout(error)
            elif field := next(suspects, None):
                yield Learned({field.fact: True})
                error = field.refusal(error)
        if contents:
            error = _with_files_in_mind(error)
        follows_tools = wire_format.has_tool_results(body) or endpoint.answer_mode != "no_tools"
        advice = _advice(error, endpoint, answering=answering, follows_tools=follows_tools)
        raise _for_the_ledger(error, endpoint, advice)
    # Only now, as a wrong key or an outage may have hidden what the server is.
    if window.learned:
        yield Learned(window.learned)
    yield Completion(outcome)


def _with_files_in_mind(error: ProviderError) -> ProviderError:
    if isinstance(error, ErrorResponse) and error.may_be_about_a_file:
        summary = f"{error.status_summary} It may have refused an image or a PDF: check the model's accepts."
        error = ProviderError(summary, retryable=False, detail=error.detail, reason="file_refused")
    error.detail = without_contents(error.detail)
    return error


def _advice(error: ProviderError, endpoint: Endpoint, *, answering: bool, follows_tools: bool) -> str:
    if not (isinstance(error, ErrorResponse) and error.is_unexplained_refusal):
        return ""
    if answering and follows_tools:
        return f"It may not accept answer_mode {endpoint.answer_mode}: try another answer_mode."
    if not answering and "tool_choice" in error.detail:
        return "It may not accept being made to call a tool: turn off the model's require_handoff."
    return ""


def _for_the_ledger(error: ProviderError, endpoint: Endpoint, advice: str) -> ProviderError:
    """A fresh error, with no chain of causes that a log could print, and a detail that is fit to store."""
    detail = _without_secrets(error.detail, endpoint)
    return ProviderError(
        f"{error} {advice}".rstrip(),
        code=error.code,
        retryable=error.retryable,
        retry_after=error.retry_after,
        detail=storable(detail[: limits.DETAIL_CHARACTERS]),
        reason=error.reason,
        partial_text=error.partial_text,
        fits_fraction=error.fits_fraction,
        is_final=error.is_final,
    )


def _without_secrets(text: str, endpoint: Endpoint) -> str:
    if key := endpoint.api_key.strip():
        text = text.replace(key, "[api_key]")
    # Word by word, since a provider may quote a token without its "Bearer".
    words = {word for value in endpoint.headers.values() for word in (value, *value.split())}
    for word in sorted(words, key=len, reverse=True):
        if len(word) >= _SHORTEST_SECRET:
            text = text.replace(word, "[header]")
    return text
