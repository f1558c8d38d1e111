"""Chat Completions, and OpenRouter's version of it."""

import re

from apps.inference.decoder import Decoder, Json
from apps.inference.formats.cache_marks import DEFAULT_MARK
from apps.inference.formats.chat.decoder import ChatDecoder
from apps.inference.formats.chat.request import (
    PdfPart,
    as_document_url,
    as_file,
    as_image_url,
    chat_fields,
    mark_for_cache,
)
from apps.inference.formats.openai import OpenAIFormat
from apps.inference.formats.optional_field import OptionalField
from apps.inference.formats.reply_format import ReplyFormat, named
from apps.inference.ollama.wording import ollama_chat
from apps.inference.types import Endpoint, Prompt

# It refuses `stream_options`, and reports usage unasked.
_MISTRAL = re.compile(r"\s*https://[\w.-]+\.mistral\.ai(/|\s*$)", re.IGNORECASE)
_GEMINI = re.compile(r"\s*https://[\w.-]+\.googleapis\.com/", re.IGNORECASE)
_STREAM_OPTIONS = OptionalField("stream_options", refused_as="stream_options|include_usage")
_REPLY_FORMAT = ReplyFormat("response_format")


def _pdf_part(base_url: str) -> PdfPart:
    return (
        as_document_url if _MISTRAL.match(base_url) else as_image_url if _GEMINI.match(base_url) else as_file
    )


class ChatCompletions(OpenAIFormat):
    path = "/chat/completions"
    optional_fields = (_STREAM_OPTIONS, _REPLY_FORMAT)

    def _fields(self, endpoint: Endpoint, prompt: Prompt) -> Json:
        refused = _MISTRAL.match(endpoint.base_url) or _STREAM_OPTIONS.is_refused_by(endpoint)
        return chat_fields(prompt, _pdf_part(endpoint.base_url)) | {
            "stream_options": None if refused else {"include_usage": True}
        }

    def _reply_format(self, endpoint: Endpoint, prompt: Prompt) -> Json:
        if schema := _REPLY_FORMAT.schema_for(endpoint, prompt):
            return _REPLY_FORMAT.field(endpoint, {"type": "json_schema", "json_schema": named(schema)})
        return {}

    def has_tool_results(self, body: Json) -> bool:
        return any(message["role"] == "tool" for message in body["messages"])

    def decoder(self, endpoint: Endpoint, body: Json, *, public: bool) -> Decoder:
        return ChatDecoder(allow_missing_finish_reason=endpoint.allow_missing_finish_reason)

    def for_ollama(self, body: Json) -> Json:
        return ollama_chat(body)


class OpenRouter(ChatCompletions):
    def _fields(self, endpoint: Endpoint, prompt: Prompt) -> Json:
        return chat_fields(prompt)

    def request(self, endpoint: Endpoint, prompt: Prompt, *, stream: bool) -> Json:
        body = super().request(endpoint, prompt, stream=stream)
        is_claude = "claude" in endpoint.model.lower()
        if is_claude and endpoint.marks_messages and (mark := body.pop("cache_control", DEFAULT_MARK)):
            mark_for_cache(body["messages"], mark, answering=prompt.answering)
        return body

    def headers(self, api_key: str) -> dict[str, str]:
        return super().headers(api_key) | {"X-Title": "Formation"}
