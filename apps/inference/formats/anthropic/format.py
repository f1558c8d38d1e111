"""Anthropic's Messages API."""

from apps.inference.decoder import Decoder, Json, as_count
from apps.inference.formats.anthropic.decoder import AnthropicDecoder
from apps.inference.formats.anthropic.prefix import Prefix
from apps.inference.formats.anthropic.request import (
    has_thinking,
    makes_calls,
    messages_of,
    preamble_of,
    turn_opens_without_thinking,
)
from apps.inference.formats.cache_marks import DEFAULT_MARK, messages_to_mark
from apps.inference.formats.reply_format import ReplyFormat, is_strict
from apps.inference.ollama.wording import ollama_messages
from apps.inference.thinkers import thinks_in_silence
from apps.inference.types import Endpoint, Prompt
from apps.inference.wire_format import WireFormat

_VERSION = "2023-06-01"
# The API demands a limit, and counts thinking towards it. Every current model allows this much.
_MAX_TOKENS = 16_000
# And every model that decides for itself how long to think allows this much.
_MAX_TOKENS_WITH_THINKING = 64_000
_REPLY_FORMAT = ReplyFormat("output_config", inner_name="format")


class Anthropic(WireFormat):
    optional_fields = (_REPLY_FORMAT,)

    def url(self, address: str) -> str:
        # Anthropic's own documents give the address without /v1, and other providers' give it with.
        for suffix in ("/chat/completions", "/responses", "/messages", "/v1"):
            address = address.removesuffix(suffix)
        return f"{address}/v1/messages"

    def headers(self, api_key: str) -> dict[str, str]:
        return {"anthropic-version": _VERSION} | ({"x-api-key": api_key} if api_key else {})

    def request(self, endpoint: Endpoint, prompt: Prompt, *, stream: bool) -> Json:
        budget = _thinking_budget(endpoint.parameters)
        max_tokens = _MAX_TOKENS_WITH_THINKING if _thinks_freely(endpoint) else _MAX_TOKENS + budget
        body: Json = {"max_tokens": max_tokens, "cache_control": DEFAULT_MARK}
        body |= endpoint.parameters | {"model": endpoint.model, "stream": stream}
        body |= preamble_of(prompt, body["cache_control"])
        body["messages"] = messages = messages_of(prompt, Prefix(body))
        # Bedrock and Vertex refuse a mark at the top level.
        if endpoint.marks_messages and (mark := body.pop("cache_control")):
            for message in messages_to_mark(messages, makes_calls=makes_calls, answering=prompt.answering):
                message["content"][-1] = message["content"][-1] | {"cache_control": mark}
        # Thinking that is sent back is bound to the request that it followed, which had no format.
        schema = _REPLY_FORMAT.schema_for(endpoint, prompt)
        if is_strict(schema) and not has_thinking(messages):
            body |= _REPLY_FORMAT.field(endpoint, {"type": "json_schema", "schema": schema})
        if budget and turn_opens_without_thinking(messages):
            # With a budget, such a turn is refused. It is one whose thinking was left out, or another model's.
            body["thinking"] = None
        if prompt.tools and prompt.answering:
            body["tool_choice"] = {"type": "none"}
        elif prompt.tools and prompt.must_call_tool:
            body["tool_choice"] = {"type": "any"}
        return body

    def is_streamed(self, body: Json) -> bool:
        return bool(body["stream"])

    def has_tool_results(self, body: Json) -> bool:
        return any(block["type"] == "tool_result" for each in body["messages"] for block in each["content"])

    def decoder(self, endpoint: Endpoint, body: Json, *, public: bool) -> Decoder:
        prefix = Prefix(body)
        for message in body["messages"]:
            prefix.add_message(message)
        return AnthropicDecoder(
            allow_missing_finish_reason=endpoint.allow_missing_finish_reason, prefix_digest=prefix.digest()
        )

    def for_ollama(self, body: Json) -> Json:
        return ollama_messages(body)


def _thinks_freely(endpoint: Endpoint) -> bool:
    thinking = endpoint.parameters.get("thinking")
    is_adaptive = isinstance(thinking, dict) and thinking.get("type") == "adaptive"
    return is_adaptive or thinks_in_silence(endpoint.model)


def _thinking_budget(parameters: Json) -> int:
    thinking = parameters.get("thinking")
    return (as_count(thinking.get("budget_tokens")) or 0) if isinstance(thinking, dict) else 0
