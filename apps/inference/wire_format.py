"""All that Formation needs to know about one provider API."""

from abc import ABC, abstractmethod

from apps.inference.decoder import Decoder, Json
from apps.inference.types import Endpoint, Prompt, ProviderError


class WireFormat(ABC):
    """Only a format knows the fields of its bodies. Other code stores and sends them unread."""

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
    def decoder(self, endpoint: Endpoint, body: Json, *, answering: bool) -> Decoder: ...

    def learn_from(self, error: ProviderError, endpoint: Endpoint, body: Json) -> ProviderError:
        """Note what a failure shows about the endpoint, for later requests. Returns the error to raise."""
        return error
