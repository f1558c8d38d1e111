"""What OpenAI's two APIs, and the servers that imitate them, have in common."""

from abc import abstractmethod
from typing import Any

from apps.inference.decoder import Decoder, Json, as_count
from apps.inference.types import Endpoint, Prompt
from apps.inference.wire_format import WireFormat


class OpenAIFormat(WireFormat):
    path: str
    uses_openai_sdk = True

    @abstractmethod
    def _fields(self, endpoint: Endpoint, prompt: Prompt) -> Json: ...

    @abstractmethod
    def _reply_format(self, endpoint: Endpoint, prompt: Prompt) -> Json: ...

    def url(self, address: str) -> str:
        # People paste the address of the route as often as that of the API.
        return address.removesuffix("/chat/completions").removesuffix("/responses") + self.path

    def headers(self, api_key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {api_key}"} if api_key else {}

    def request(self, endpoint: Endpoint, prompt: Prompt, *, stream: bool) -> Json:
        body = (
            {"model": endpoint.model, "stream": stream} | self._fields(endpoint, prompt) | endpoint.parameters
        )
        body |= self._reply_format(endpoint, prompt)
        if not stream:
            body["stream_options"] = None
        if not prompt.tools:
            body["parallel_tool_calls"] = None
        elif prompt.answering:
            body["tool_choice"] = "none"
        elif prompt.must_call_tool:
            body["tool_choice"] = "required"
        return body

    def is_streamed(self, body: Json) -> bool:
        return bool(body["stream"])


class OpenAIDecoder(Decoder):
    def feed(self, data: str, *, whole: bool = False) -> None:
        if data.strip() == "[DONE]":
            self.ended = True
        else:
            super().feed(data, whole=whole)

    def _error_in(self, event: Json) -> Any:
        is_flat_error = "error" in (event.get("object"), event.get("type"))
        return event.get("error") or (event if is_flat_error else None)

    def _count_tokens(self, usage: Any, input_field: str, output_field: str) -> None:
        if not (usage and isinstance(usage, dict)):
            return
        read, written, total = (
            as_count(usage.get(name)) for name in (input_field, output_field, "total_tokens")
        )
        if read is not None and total is not None and total > read + (written or 0):
            # xAI and Gemini count reasoning only in the total, and bill it as output.
            written = total - read
        self._set_usage(read, written, usage)
