"""All that Formation needs to know about one provider API."""

from abc import ABC, abstractmethod

from apps.inference.decoder import Decoder, Json
from apps.inference.formats.optional_field import OptionalField
from apps.inference.types import Endpoint, Prompt


class WireFormat(ABC):
    """Only a format knows the fields of its bodies. Other code stores and sends them unread."""

    optional_fields: tuple[OptionalField, ...]
    """In the order in which they are suspected of a refusal."""
    token_limit_field = "max_tokens"
    uses_openai_sdk = False

    @abstractmethod
    def url(self, address: str) -> str:
        """Where to post, from a `base_url` with no query and no final slash."""

    @abstractmethod
    def headers(self, api_key: str) -> dict[str, str]:
        """The key is empty for a server that asks for none."""

    @abstractmethod
    def request(self, endpoint: Endpoint, prompt: Prompt, *, stream: bool) -> Json:
        """The body, with the endpoint's `parameters`. A field whose value is None is not sent."""

    @abstractmethod
    def is_streamed(self, body: Json) -> bool: ...

    @abstractmethod
    def has_tool_results(self, body: Json) -> bool: ...

    @abstractmethod
    def decoder(self, endpoint: Endpoint, body: Json, *, public: bool) -> Decoder: ...

    @abstractmethod
    def for_ollama(self, body: Json) -> Json:
        """The body's messages and tools, as Ollama's own API takes them."""
