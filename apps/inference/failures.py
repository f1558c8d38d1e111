"""The ways in which a request fails, put in our own words and judged for a retry."""

import json
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from apps.inference import limits
from apps.inference.types import ProviderError

_PERMANENT_KINDS = (
    "authentication_error",
    "content_filter",
    "context_length_exceeded",
    "insufficient_quota",
    "invalid_api_key",
    "invalid_prompt",
    "invalid_request_error",
    "payment_required",
    "refusal",
)
_PASSING_KINDS = (
    "provider_overloaded",
    "provider_unavailable",
    "rate_limit_exceeded",
    "server",
    "timeout",
    "tool_use_failed",
)
_REMEDIES = {
    401: "Check the model's api_key.",
    402: "Check the account's credit.",
    403: "Check that the api_key may use this model.",
    404: "Check the model's base_url, api and model.",
    405: "Check the model's base_url and api.",
    413: "Lower the model's history_budget.",
}


def malformed(detail: str) -> ProviderError:
    return ProviderError(
        "The provider's response is not in the format of the model's api.", retryable=True, detail=detail
    )


def cut_short() -> ProviderError:
    return ProviderError(
        "The response ended without a finish reason. If this server never sends one, "
        "set the model's allow_missing_finish_reason.",
        code="truncated",
        retryable=True,
    )


def cut_inside_event() -> ProviderError:
    return ProviderError("The response ended in the middle of an event.", code="truncated", retryable=True)


def too_large(limit: str) -> ProviderError:
    return ProviderError(f"The response passed the limit of {limit}.", code="truncated", retryable=False)


def refused(refusal: str) -> ProviderError:
    return ProviderError("The model refused to answer.", retryable=False, detail=refusal)


def stopped_early(reason: str) -> ProviderError:
    if reason in ("length", "max_tokens", "max_output_tokens", "model_length"):
        return ProviderError("The model reached its token limit.", code="truncated", retryable=False)
    if reason == "content_filter":
        return ProviderError("The provider's content filter stopped the response.", retryable=False)
    return ProviderError("The provider stopped the response early.", retryable=True, detail=reason)


def reported(error: Any) -> ProviderError:
    """An error that came inside a 200 response."""
    fields = error if isinstance(error, dict) else {}
    metadata = fields.get("metadata")
    kinds = [fields.get("code"), fields.get("type")]
    if isinstance(metadata, dict):
        kinds.append(metadata.get("error_type"))
    permanent = any(
        kind in _PERMANENT_KINDS or (isinstance(kind, int) and 400 <= kind < 500 and not _may_pass(kind))
        for kind in kinds
    )
    return ProviderError(
        "The provider reported an error in its response.",
        retryable=not permanent or any(kind in _PASSING_KINDS for kind in kinds),
        detail=json.dumps(error, ensure_ascii=False),
    )


class HttpFailure(ProviderError):
    def __init__(self, status: int, body: str, *, retry_after: str = "", remedy: str = "") -> None:
        if 300 <= status < 400:
            remedy = "Redirects are not followed: set the model's base_url to the final address."
        super().__init__(
            f"The provider answered HTTP {status}. {remedy or _REMEDIES.get(status, '')}".rstrip(),
            # OpenAI answers 429 for an empty account as well.
            retryable=_may_pass(status) and "insufficient_quota" not in body,
            retry_after=_seconds_until(retry_after),
            detail=body,
        )
        self.status = status


def _may_pass(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


def _seconds_until(retry_after: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if retry_after.replace(".", "", 1).isdecimal():
            seconds = float(retry_after)
        else:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        return min(max(seconds, 0), limits.RETRY_AFTER_SECONDS)
    return None
