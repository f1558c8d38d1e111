"""The ways in which a request fails, put in our own words and judged for a retry."""

import json
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from apps.inference import limits, reasons
from apps.inference.types import FailureReason, ProviderError

_PERMANENT_KINDS = (
    *("invalid_prompt", "invalid_request_error", "data_residency_mismatch"),
    *("not_found_error", "permission_error"),
)
# Groq blames the request when its model writes a bad call, which the next sample seldom does.
_BAD_SAMPLES = ("tool_use_failed", "output_parse_failed")
_TOKEN_LIMITS = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")
_FILTER_STOPS = (
    *("content_filter", "refusal", "guardrail_intervened", "sensitive"),
    *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
)
_EXPLANATIONS: dict[FailureReason, str] = {
    "context_overflow": "The prompt is too long for the model. Lower the model's history_budget.",
    "content_filtered": "Its content filter refused the request.",
    "key_refused": "Check the model's api_key.",
}
_REMEDIES = {
    402: "Check the account's credit and its spending limit.",
    403: "Check that the api_key may use this model.",
    404: "Check the model's base_url, its API, and the provider's name for it.",
    405: "Check the model's base_url and its API.",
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
    return ProviderError(
        "The model refused to answer.", retryable=False, detail=refusal, reason="content_filtered"
    )


def stopped_early(reason: str) -> ProviderError:
    if reason in _TOKEN_LIMITS:
        return ProviderError(
            "The model reached its token limit.", code="truncated", retryable=False, reason="token_limit"
        )
    # Gemini adds its own cause, as in "content_filter: RECITATION".
    if reason.startswith(_FILTER_STOPS):
        return ProviderError(
            "The provider's content filter stopped the response.", retryable=False, reason="content_filtered"
        )
    return ProviderError("The provider stopped the response early.", retryable=True, detail=reason)


def reported(error: Any) -> ProviderError:
    """An error that came inside a 200 response."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else None
    summary = "The provider reported an error in its response."
    return ErrorResponse(summary, status, json.dumps(error, ensure_ascii=False))


def http_error(status: int, body: str, *, retry_after: str) -> ProviderError:
    return ErrorResponse(f"The provider answered HTTP {status}.", status, body, retry_after=retry_after)


class ErrorResponse(ProviderError):
    """The provider's own error, judged alike whether it came as a status or inside a 200."""

    def __init__(self, summary: str, status: int | None, body: str, *, retry_after: str = "") -> None:
        words = reasons.own_words(body)
        reason = reasons.reason_for(status, words)
        super().__init__(
            f"{summary} {_remedy(status, words, reason)}".rstrip(),
            retryable=_is_retryable(status, words, reason),
            retry_after=_seconds_until(retry_after),
            detail=body,
            reason=reason,
            fits_fraction=reasons.fits_fraction(words) if reason == "context_overflow" else None,
            is_final=reasons.stops_the_work(words),
        )
        self.is_unexplained_refusal = status in (400, 422) and not (reason or self.retryable)
        self.status, self.status_summary = status, summary
        # Providers have no code for it, and local servers report a file that they cannot read as their own failure.
        self.may_be_about_a_file = (not reason and not self.retryable) or (
            reason in ("", "unavailable") and reasons.mentions_a_file(words)
        )
        # A limit on a request's bytes is met by a file far sooner than by text.
        self.may_be_about_a_file |= (
            status == 413 and reason == "context_overflow" and "token" not in words.lower()
        )


def gateway_timeout(error: ErrorResponse) -> ProviderError:
    return ProviderError(
        f"{error.status_summary} A gateway gave up waiting for a response that does not stream.",
        retryable=True,
        detail=error.detail,
        reason="gateway_timeout",
    )


def _remedy(status: int | None, words: str, reason: FailureReason) -> str:
    if status and status < 400:
        return "Redirects are not followed: set the model's base_url to the final address."
    if reasons.is_firewall(status, words):
        return "A firewall refused the request, perhaps for its text."
    if reason == "key_refused" and reasons.is_empty_account(words):
        return _REMEDIES[402]
    if reason == "unavailable" and reasons.is_missing_model(status, words):
        return _REMEDIES[404] if status == 404 else "It has no such model, or has withdrawn it."
    if (status, reason) == (413, "throttled"):
        return "This one request exceeds the account's rate limit. Lower the model's history_budget or max_tokens."
    if reason in ("", "key_refused") and status in _REMEDIES:
        return _REMEDIES[status]
    return _EXPLANATIONS.get(reason, "")


def _is_retryable(status: int | None, words: str, reason: FailureReason) -> bool:
    # A gateway may say the same with a 5xx, for a model that it is still starting.
    if reason == "unavailable" and reasons.is_missing_model(status, words) and (status or 0) < 500:
        return False
    if reason:
        # No wait makes room for a request that is larger than the whole limit.
        return reason in ("throttled", "unavailable") and status != 413
    kinds = words.splitlines()
    if any(kind in _BAD_SAMPLES for kind in kinds):
        return True
    return status == 409 if status else not any(kind in _PERMANENT_KINDS for kind in kinds)


def _seconds_until(retry_after: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if retry_after.replace(".", "", 1).isdecimal():
            seconds = float(retry_after)
        else:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        return min(max(seconds, 0), limits.RETRY_AFTER_SECONDS)
    return None
