"""Request fields that most servers need and a few refuse."""

import re
from dataclasses import dataclass

from apps.inference import reasons
from apps.inference.decoder import Json
from apps.inference.failures import ErrorResponse
from apps.inference.types import Endpoint, ProviderError


@dataclass(frozen=True)
class OptionalField:
    """Sent until a server refuses it. That attempt fails, and every later one is worded without it."""

    name: str
    refused_as: str
    """What a server's refusal of it says."""

    @property
    def fact(self) -> str:
        return f"refuses_{self.name}"

    def is_refused_by(self, endpoint: Endpoint) -> bool:
        return bool(endpoint.learned.get(self.fact))

    def explains(self, error: ErrorResponse, endpoint: Endpoint, body: Json) -> bool:
        is_ours = self.name in body and self.name not in endpoint.parameters
        return is_ours and error.is_unexplained_refusal and self._is_named_in(error)

    def refusal(self, error: ErrorResponse) -> ProviderError:
        summary = f"{error.status_summary} It seems to refuse {self.name}, which is left out from now on."
        return ProviderError(summary, retryable=True, detail=error.detail)

    def _is_named_in(self, error: ErrorResponse) -> bool:
        return bool(re.search(self.refused_as, reasons.own_words(error.detail), re.IGNORECASE | re.MULTILINE))
