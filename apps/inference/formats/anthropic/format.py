"""Anthropic's Messages API."""

from apps.inference.decoder import Decoder, Json, as_count
from apps.inference.formats.anthropic.decoder import AnthropicDecoder
from apps.inference.formats.anthropic.prefix import Prefix
from apps.inference.formats.anthropic.request import messages_of, preamble_of, turn_opens_without_thinking
from apps.inference.types import Endpoint, Prompt
from apps.inference.wire_format import WireFormat

_VERSION = "2023-06-01"
# The API demands a limit, and counts thinking towards it. Every current model allows this much.
_MAX_TOKENS = 16_000


class Anthropic(WireFormat):
    def url(self, address: str) -> str:
        # Anthropic's own documents give the address without /v1, and other providers' give it with.
        for suffix in ("/chat/completions", "/responses", "/messages", "/v1"):
            address = address.removesuffix(suffix)
        return f"{address}/v1/messages"

    def headers(self, api_key: str) -> dict[str, str]:
        return {"anthropic-version": _VERSION} | ({"x-api-key": api_key} if api_key else {})

    def request(self, endpoint: Endpoint, prompt: Prompt, *, stream: bool) -> Json:
        budget = _thinking_budget(endpoint.parameters)
        # At the top level, this mark caches the prompt up to its last block.
        body: Json = {"max_tokens": _MAX_TOKENS + budget, "cache_control": {"type": "ephemeral"}}
        body |= endpoint.parameters | {"model": endpoint.model, "stream": stream}
        body |= preamble_of(prompt, body["cache_control"])
        body["messages"] = messages_of(prompt, Prefix(body))
        if budget and turn_opens_without_thinking(body["messages"]):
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

    def decoder(self, endpoint: Endpoint, body: Json, *, answering: bool) -> Decoder:
        prefix = Prefix(body)
        for message in body["messages"]:
            prefix.add(message)
        return AnthropicDecoder(
            allow_missing_finish_reason=endpoint.allow_missing_finish_reason, prefix_digest=prefix.digest()
        )


def _thinking_budget(parameters: Json) -> int:
    thinking = parameters.get("thinking")
    return (as_count(thinking.get("budget_tokens")) or 0) if isinstance(thinking, dict) else 0
