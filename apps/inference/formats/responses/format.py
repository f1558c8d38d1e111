"""OpenAI's Responses API."""

import re

from apps.inference.decoder import Decoder, Json
from apps.inference.formats.openai import OpenAIFormat
from apps.inference.formats.optional_field import OptionalField
from apps.inference.formats.responses.decoder import LABELS_LATE, ResponsesDecoder
from apps.inference.formats.responses.request import responses_fields
from apps.inference.types import Endpoint, Prompt, ProviderError

# OpenAI refuses to be asked for the reasoning of these models.
_NO_REASONING = re.compile(r"(^|[/:])(gpt-[34]|chatgpt-|gpt-[\d.]+-chat)")


class Responses(OpenAIFormat):
    path = "/responses"

    def __init__(self) -> None:
        self._include = OptionalField(
            "include", refused_as=r"(^|['\"`]|: )include\b|encrypted.content.* not supp"
        )

    def _fields(self, endpoint: Endpoint, prompt: Prompt) -> Json:
        # Reasoning is sent back only beside calls. Azure and xAI return none unless asked.
        wanted = prompt.tools and not prompt.answering
        refused = _NO_REASONING.search(endpoint.model) or self._include.is_refused_by(endpoint)
        include = ["reasoning.encrypted_content"] if wanted and not refused else None
        return responses_fields(prompt) | {"include": include}

    def has_tool_results(self, body: Json) -> bool:
        return any("call_id" in item for item in body["input"])

    def decoder(self, endpoint: Endpoint, body: Json, *, answering: bool) -> Decoder:
        # Most models have no phases and must stream, so text with none is held only where commentary is likely.
        may_comment = (
            ("tools" in body and not answering)
            or any("phase" in item for item in body["input"])
            or bool(endpoint.learned.get(LABELS_LATE))
        )
        return ResponsesDecoder(
            allow_missing_finish_reason=endpoint.allow_missing_finish_reason,
            hold_unlabelled=may_comment or not self.is_streamed(body),
            token_limit=body.get("max_output_tokens"),
        )

    def learn_from(self, error: ProviderError, endpoint: Endpoint, body: Json) -> ProviderError:
        return self._include.learn_from(error, endpoint, body)
