"""Which model a run asks next, and when. It follows from the ledger alone, so every worker decides alike."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from apps.agents.models import Agent, LanguageModel
from apps.runtime.models import Attempt

ATTEMPTS_PER_INFERENCE = 4
# Twice the minute by which providers count their limits.
THROTTLE_PATIENCE = timedelta(minutes=2)
# So that a throttle which has lifted is soon noticed.
LONGEST_BACKOFF_SECONDS = 10

THROTTLED = "throttled"
NOT_COUNTED = (THROTTLED, Attempt.OUTAGE)
HANDS_OVER = {THROTTLED: "was throttled", "unavailable": "was down", "key_refused": "refused its key"}
# These are the run's verdict, whichever model gives it.
_FINAL = ("token_limit", "content_filtered")


@dataclass(frozen=True, kw_only=True)
class NextTry:
    inference: int
    number: int
    counted: int
    """Its number without the attempts that were throttled, or lost to an outage of Postgres."""
    model: LanguageModel
    is_fallback: bool
    can_hand_back: bool
    """It is the fallback's, and the agent's own model is worth another try."""
    previous: Attempt | None
    """The last attempt with this model."""
    throttled_since: datetime | None

    @property
    def due(self) -> datetime | None:
        return self.previous.retry_at if self.previous else None

    @property
    def is_allowed(self) -> bool:
        return self.counted <= ATTEMPTS_PER_INFERENCE and not (self.previous and _gave_up(self.previous))

    def patience_ends(self, now: datetime) -> datetime:
        return (self.throttled_since or now) + THROTTLE_PATIENCE

    def seconds_after_throttle(self, retry_after: float | None, now: datetime) -> float | None:
        """None once patience has run out. The last request is made as it does, whatever the provider asked for."""
        left = (self.patience_ends(now) - now).total_seconds()
        return min(_backoff(self.number, retry_after), left) if left > 0 else None

    def seconds_after_failure(self, retry_after: float | None) -> float | None:
        """None for a fallback that keeps failing, which leaves the last attempt to the agent's own model."""
        if self.can_hand_back and self.counted == ATTEMPTS_PER_INFERENCE - 1:
            return None
        return _backoff(self.counted, retry_after)


def next_try(agent: Agent, attempts: Sequence[Attempt]) -> NextTry:
    inference = 1 + sum(each.status == Attempt.Status.SUCCEEDED for each in attempts)
    failed = [each for each in attempts if each.inference == inference]
    throttled = [each for each in failed if each.error_reason == THROTTLED]
    fallback = agent.fallback_model if _is_handed_over(attempts) else None
    is_fallback = fallback is not None
    latest = {each.is_fallback: each for each in attempts}
    return NextTry(
        inference=inference,
        number=len(failed) + 1,
        counted=1 + sum(each.error_reason not in NOT_COUNTED for each in failed),
        model=fallback or agent.model,
        is_fallback=is_fallback,
        can_hand_back=is_fallback and not _gave_up(latest[False]),
        previous=latest.get(is_fallback),
        throttled_since=throttled[0].finished_at if throttled else None,
    )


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
