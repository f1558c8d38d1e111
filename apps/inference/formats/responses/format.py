"""OpenAI's Responses API."""

import re

from apps.inference.decoder import Decoder, Json
from apps.inference.formats.openai import OpenAIFormat
from apps.inference.formats.optional_field import OptionalField
from apps.inference.formats.reply_format import ReplyFormat, named
from apps.inference.formats.responses.decoder import LABELS_LATE, ResponsesDecoder
from apps.inference.formats.responses.request import responses_fields
from apps.inference.ollama.wording import ollama_responses
from apps.inference.types import Endpoint, Prompt

# OpenAI refuses to be asked for the reasoning of these models.
_NO_REASONING = re.compile(r"(^|[/:])(gpt-[34]|chatgpt-|gpt-[\d.]+-chat)")
_INCLUDE = OptionalField("include", refused_as=r"(^|['\"`]|: )include\b|encrypted.content.* not supp")
_REPLY_FORMAT = ReplyFormat("text", inner_name="format")


class Responses(OpenAIFormat):
    path = "/responses"
    optional_fields = (_INCLUDE, _REPLY_FORMAT)
    token_limit_field = "max_output_tokens"

    def _fields(self, endpoint: Endpoint, prompt: Prompt) -> Json:
        # Reasoning is sent back only beside calls. Azure and xAI return none unless asked.
        wanted = prompt.tools and not prompt.answering
        refused = _NO_REASONING.search(endpoint.model) or _INCLUDE.is_refused_by(endpoint)
        include = ["reasoning.encrypted_content"] if wanted and not refused else None
        return responses_fields(prompt) | {"include": include}

    def _reply_format(self, endpoint: Endpoint, prompt: Prompt) -> Json:
        if schema := _REPLY_FORMAT.schema_for(endpoint, prompt):
            return _REPLY_FORMAT.field(endpoint, {"type": "json_schema", **named(schema)})
        return {}

    def has_tool_results(self, body: Json) -> bool:
        return any("call_id" in item for item in body["input"])

    def decoder(self, endpoint: Endpoint, body: Json, *, public: bool) -> Decoder:
        # Most models have no phases and must stream, so text with none is held only where commentary is likely.
        may_comment = (
            ("tools" in body and not public)
            or any("phase" in item for item in body["input"])
            or bool(endpoint.learned.get(LABELS_LATE))
        )
        return ResponsesDecoder(
            allow_missing_finish_reason=endpoint.allow_missing_finish_reason,
            hold_unlabelled=may_comment or not self.is_streamed(body),
        )

    def for_ollama(self, body: Json) -> Json:
        return ollama_responses(body)
