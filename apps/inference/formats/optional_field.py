"""Request fields that most servers need and a few refuse."""

import re

from apps.inference import reasons
from apps.inference.decoder import Json
from apps.inference.failures import ErrorResponse
from apps.inference.types import Endpoint, ProviderError


class OptionalField:
    """Sent until a server refuses it by name. That attempt fails, and this process words its retry without it."""

    def __init__(self, name: str, *, refused_as: str) -> None:
        self.name = name
        self._refusal = re.compile(refused_as, re.IGNORECASE | re.MULTILINE)
        self._refusers: set[tuple[str, str]] = set()

    def is_refused_by(self, endpoint: Endpoint) -> bool:
        return _identity(endpoint) in self._refusers

    def learn_from(self, error: ProviderError, endpoint: Endpoint, body: Json) -> ProviderError:
        is_ours = self.name in body and self.name not in endpoint.parameters
        if not (is_ours and isinstance(error, ErrorResponse) and error.is_unexplained_refusal):
            return error
        if not self._refusal.search(reasons.own_words(error.detail)):
            return error
        self._refusers.add(_identity(endpoint))
        return ProviderError(
            f"The provider refuses {self.name}, so this worker will leave it out. "
            f'To never send it, put {{"{self.name}": null}} in the model\'s parameters.',
            retryable=True,
            detail=error.detail,
        )


def _identity(endpoint: Endpoint) -> tuple[str, str]:
    return endpoint.base_url, endpoint.model.strip()
