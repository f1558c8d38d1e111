"""Chat Completions, and OpenRouter's version of it."""

import re

from apps.inference.decoder import Decoder, Json
from apps.inference.formats.chat.decoder import ChatDecoder
from apps.inference.formats.chat.request import chat_fields
from apps.inference.formats.openai import OpenAIFormat
from apps.inference.formats.optional_field import OptionalField
from apps.inference.types import Endpoint, Prompt, ProviderError

# It refuses `stream_options`, and reports usage unasked.
_MISTRAL = re.compile(r"\s*https://[\w.-]+\.mistral\.ai(/|\s*$)", re.IGNORECASE)


class ChatCompletions(OpenAIFormat):
    path = "/chat/completions"

    def __init__(self) -> None:
        self._stream_options = OptionalField("stream_options", refused_as="stream_options|include_usage")

    def _fields(self, endpoint: Endpoint, prompt: Prompt) -> Json:
        refused = _MISTRAL.match(endpoint.base_url) or self._stream_options.is_refused_by(endpoint)
        return chat_fields(prompt) | {"stream_options": None if refused else {"include_usage": True}}

    def has_tool_results(self, body: Json) -> bool:
        return any(message["role"] == "tool" for message in body["messages"])

    def decoder(self, endpoint: Endpoint, body: Json, *, answering: bool) -> Decoder:
        return ChatDecoder(allow_missing_finish_reason=endpoint.allow_missing_finish_reason)

    def learn_from(self, error: ProviderError, endpoint: Endpoint, body: Json) -> ProviderError:
        return self._stream_options.learn_from(error, endpoint, body)


class OpenRouter(ChatCompletions):
    def _fields(self, endpoint: Endpoint, prompt: Prompt) -> Json:
        return chat_fields(prompt)

    def headers(self, api_key: str) -> dict[str, str]:
        return super().headers(api_key) | {"X-Title": "Formation"}
