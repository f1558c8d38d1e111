"""What follows each run of failures. No database is needed to say."""

from datetime import UTC, datetime, timedelta

import pytest

from apps.agents.models import Agent, LanguageModel
from apps.inference.types import ProviderError
from apps.runtime.models import Attempt
from apps.runtime.turn.retries import cause_of, next_try, seconds_until_retry

NOW = datetime(2026, 1, 1, tzinfo=UTC)
RETRYABLE = ("throttled", "unavailable", "gateway_timeout", "malformed")


def following(failures, *, fallback=False, suspect=False):
    agent = Agent(
        model=LanguageModel(name="own"), fallback_model=LanguageModel(name="spare") if fallback else None
    )
    ledger = []
    for name in failures.split():
        asked = next_try(agent, ledger)
        assert asked.is_allowed
        reason = "" if name in ("malformed", "unexplained") else name
        error = ProviderError("", retryable=name in RETRYABLE, reason=reason)
        seconds = seconds_until_retry(asked, error, now=NOW, history_is_suspect=suspect)
        retry_at = None if seconds is None else NOW + timedelta(seconds=seconds)
        ending = {
            "status": "failed",
            "error_reason": cause_of(error),
            "finished_at": NOW,
            "retry_at": retry_at,
        }
        ledger.append(Attempt(inference=1, is_fallback=asked.is_fallback, **ending))
    upcoming = next_try(agent, ledger)
    if not upcoming.is_allowed:
        return "none"
    when = "later" if upcoming.due and upcoming.due > NOW else "now"
    return f"{upcoming.model.name} {when} {upcoming.change.name}" + " streamed" * upcoming.must_stream


@pytest.mark.parametrize(
    ("failures", "alone", "with_fallback"),
    [
        ("", "own now NONE", "own now NONE"),
        ("malformed", "own later NONE", "own later NONE"),
        ("malformed " * 3, "own later NO_EARLIER_FILES", "own later NO_EARLIER_FILES"),
        ("malformed " * 4, "none", "none"),
        ("unavailable", "own later NONE", "spare now OTHER_MODEL"),
        ("unavailable " * 3, "own later NO_EARLIER_FILES", "own later OTHER_MODEL"),
        ("gateway_timeout", "own later NONE streamed", "spare now OTHER_MODEL"),
        ("gateway_timeout key_refused", "none", "own later OTHER_MODEL streamed"),
        ("gateway_timeout " * 2, "own later NONE streamed", "spare later NONE streamed"),
        ("throttled " * 9, "own later NONE", "spare later NONE"),
        ("key_refused", "none", "spare now OTHER_MODEL"),
        ("context_overflow", "own now SHORTER", "own now SHORTER"),
        ("context_overflow " * 4, "none", "none"),
        ("throttled context_overflow", "own now SHORTER", "spare now SHORTER"),
        ("file_refused", "own now FEWER_FILES", "own now FEWER_FILES"),
        ("token_limit", "none", "none"),
        ("throttled token_limit", "none", "none"),
        ("content_filtered", "none", "none"),
        ("unexplained", "none", "none"),
        ("throttled unexplained", "none", "own later OTHER_MODEL"),
    ],
)
def test_the_next_attempt(failures, alone, with_fallback):
    assert (following(failures), following(failures, fallback=True)) == (alone, with_fallback)


@pytest.mark.parametrize(
    ("failures", "expected"),
    [
        ("content_filtered", "own now NO_HISTORY"),
        ("unexplained", "own now NO_HISTORY_IF_ANY"),
        ("unexplained unexplained", "none"),
    ],
)
def test_the_next_attempt_when_the_history_is_suspect(failures, expected):
    assert following(failures, suspect=True) == expected
