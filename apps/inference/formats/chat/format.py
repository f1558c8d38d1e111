"""Chat Completions, and OpenRouter's version of it."""

from apps.inference.decoder import Decoder, Json
from apps.inference.formats.chat.decoder import ChatDecoder
from apps.inference.formats.chat.request import chat_fields
from apps.inference.formats.openai import OpenAIFormat
from apps.inference.types import Endpoint, Prompt


class ChatCompletions(OpenAIFormat):
    path = "/chat/completions"

    def _fields(self, prompt: Prompt) -> Json:
        return chat_fields(prompt) | {"stream_options": {"include_usage": True}}

    def has_tool_results(self, body: Json) -> bool:
        return any(message["role"] == "tool" for message in body["messages"])

    def decoder(self, endpoint: Endpoint, body: Json, *, answering: bool) -> Decoder:
        return ChatDecoder(allow_missing_finish_reason=endpoint.allow_missing_finish_reason)


class OpenRouter(ChatCompletions):
    def _fields(self, prompt: Prompt) -> Json:
        return chat_fields(prompt)

    def headers(self, api_key: str) -> dict[str, str]:
        return super().headers(api_key) | {"X-Title": "Formation"}
