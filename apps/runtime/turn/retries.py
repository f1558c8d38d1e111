"""What a run does after a failed request: which model it asks, when, and with what change.

Nothing here reads or writes. `seconds_until_retry` gives the time that the ledger keeps with a failure, and `next_try`
reads the next attempt from the ledger alone, so every worker decides alike.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from apps.agents.models import Agent, LanguageModel
from apps.inference.types import ProviderError
from apps.runtime.models import Attempt
from apps.runtime.prompt.planning import Change

ATTEMPTS_PER_INFERENCE = 4
# Twice the minute by which providers count their limits.
THROTTLE_PATIENCE = timedelta(minutes=2)
# So that a throttle which has lifted is soon noticed.
LONGEST_BACKOFF_SECONDS = 10

THROTTLED = "throttled"
FILE_REFUSED = "file_refused"
FILES_PASSED = "files_passed"
# The search for a refused file ends by itself.
NOT_COUNTED = (THROTTLED, Attempt.OUTAGE, FILE_REFUSED, FILES_PASSED)
GATEWAY_TIMEOUT = "gateway_timeout"
HANDS_OVER = {
    THROTTLED: "was throttled",
    "unavailable": "was down",
    GATEWAY_TIMEOUT: "was too slow for its gateway",
    "key_refused": "refused its key",
}
# A prompt that was refused is changed, so its retry need not wait.
_CHANGES = {
    "context_overflow": Change.SHORTER,
    FILE_REFUSED: Change.FEWER_FILES,
    FILES_PASSED: Change.MORE_FILES,
    "content_filtered": Change.NO_HISTORY,
    Attempt.UNEXPLAINED: Change.NO_HISTORY_IF_ANY,
}
# These are the run's verdict, whichever model gives it.
_FINAL = ("token_limit", "content_filtered")


@dataclass(frozen=True, kw_only=True)
class NextTry:
    inference: int
    number: int
    counted: int
    """Its number without the attempts that were throttled, spent on finding a refused file, or lost with Postgres."""
    model: LanguageModel
    is_fallback: bool
    can_hand_back: bool
    """It is the fallback's, and the agent's own model is worth another try."""
    previous: Attempt | None
    """The last attempt with this model."""
    throttled_since: datetime | None
    change: Change
    must_stream: bool
    """A gateway has given up on this model's silence, so even a request that nobody watches streams."""
    met_unexplained: bool

    @property
    def due(self) -> datetime | None:
        return self.previous.retry_at if self.previous else None

    @property
    def is_allowed(self) -> bool:
        return self.counted <= ATTEMPTS_PER_INFERENCE and not (self.previous and _gave_up(self.previous))

    def patience_ends(self, now: datetime) -> datetime:
        return (self.throttled_since or now) + THROTTLE_PATIENCE


def cause_of(error: ProviderError) -> str:
    """The failed attempt's `error_reason`."""
    is_refusal = error.code == "provider_error" and not error.retryable
    return error.reason or (Attempt.UNEXPLAINED if is_refusal else "")


def seconds_until_retry(
    failed: NextTry, error: ProviderError, *, now: datetime, history_is_suspect: bool
) -> float | None:
    """With the same model, and None for never."""
    cause = cause_of(error)
    if cause == THROTTLED and error.retryable:
        # The last request is made as patience ends, whatever the provider asked for.
        left = (failed.patience_ends(now) - now).total_seconds()
        return min(_backoff(failed.number, error.retry_after), left) if left > 0 else None
    if failed.counted >= ATTEMPTS_PER_INFERENCE or (cause == Attempt.UNEXPLAINED and failed.met_unexplained):
        return None
    if error.is_final:
        return None
    if change := _CHANGES.get(cause):
        return 0 if history_is_suspect or change in (Change.SHORTER, Change.FEWER_FILES) else None
    # A fallback that keeps failing leaves the last attempt to the agent's own model.
    hands_back = failed.can_hand_back and failed.counted == ATTEMPTS_PER_INFERENCE - 1
    return _backoff(failed.counted, error.retry_after) if error.retryable and not hands_back else None


def next_try(agent: Agent, attempts: Sequence[Attempt]) -> NextTry:
    inference = 1 + sum(each.status == Attempt.Status.SUCCEEDED for each in attempts)
    failed = [each for each in attempts if each.inference == inference]
    throttled = [each for each in failed if each.error_reason == THROTTLED]
    fallback = agent.fallback_model if _is_handed_over(attempts) else None
    is_fallback = fallback is not None
    latest = {each.is_fallback: each for each in attempts}
    counted = 1 + sum(each.error_reason not in NOT_COUNTED for each in failed)
    return NextTry(
        inference=inference,
        number=len(failed) + 1,
        counted=counted,
        model=fallback or agent.model,
        is_fallback=is_fallback,
        can_hand_back=is_fallback and not _gave_up(latest[False]),
        previous=latest.get(is_fallback),
        throttled_since=throttled[0].finished_at if throttled else None,
        change=_change_after(attempts[-1], is_fallback, counted) if attempts else Change.NONE,
        must_stream=any(
            each.error_reason == GATEWAY_TIMEOUT and each.is_fallback == is_fallback for each in attempts
        ),
        met_unexplained=any(each.error_reason == Attempt.UNEXPLAINED for each in attempts),
    )


def _change_after(last: Attempt, is_fallback: bool, counted: int) -> Change:
    if last.is_fallback != is_fallback:
        return Change.OTHER_MODEL
    # A server that an old image brings down says nothing of the cause, and would fail every later turn.
    is_last_hope = counted == ATTEMPTS_PER_INFERENCE and last.error_reason not in NOT_COUNTED
    return _CHANGES.get(last.error_reason, Change.NO_EARLIER_FILES if is_last_hope else Change.NONE)


def _is_handed_over(attempts: Sequence[Attempt]) -> bool:
    """A fallback that fails for good hands the turn back, so that a broken one costs no run."""
    return any(each.error_reason in HANDS_OVER for each in attempts) and not any(
        each.is_fallback and _gave_up(each) and each.error_reason not in _FINAL for each in attempts
    )


def _gave_up(attempt: Attempt) -> bool:
    return attempt.status == Attempt.Status.FAILED and attempt.retry_at is None


def _backoff(number: int, retry_after: float | None) -> float:
    # Jitter, so that turns which failed together do not return together.
    return max(min(2 ** (number - 2), LONGEST_BACKOFF_SECONDS) * random.uniform(1, 1.5), retry_after or 0)
