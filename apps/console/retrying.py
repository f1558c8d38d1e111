"""What a run's page says of its fallback, and of a wait for the next attempt."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from apps.agents.models import LanguageModel
from apps.conversations.models import Run
from apps.runtime.models import Attempt
from apps.runtime.turn.retries import HANDS_OVER, THROTTLED, next_try


@dataclass(frozen=True, kw_only=True)
class Wait:
    model: LanguageModel
    until: datetime
    gives_up_at: datetime | None
    """None unless the model is throttled."""


def wait_of(run: Run) -> Wait | None:
    if run.is_finished:
        return None
    now, upcoming = timezone.now(), next_try(run.agent, _attempts(run))
    if not (upcoming.previous and upcoming.due):
        return None
    throttled = upcoming.previous.error_reason == THROTTLED
    return Wait(
        model=upcoming.model,
        until=upcoming.due,
        gives_up_at=upcoming.patience_ends(now) if throttled else None,
    )


def why_it_fell_back(run: Run) -> str:
    attempts = _attempts(run)
    fallback = next((each for each in attempts if each.is_fallback), None)
    if fallback is None:
        return ""
    cause = next(each for each in attempts if each.error_reason in HANDS_OVER)
    took_over = f"{cause.model} {HANDS_OVER[cause.error_reason]}, so the fallback {fallback.model} took over."
    if attempts[-1].is_fallback:
        return took_over
    return f"{took_over} Then {attempts[-1].model} was asked again."


def last_model_of(run: Run) -> LanguageModel:
    fell_back = (
        run.attempts.exclude(purpose=Attempt.Purpose.SUMMARY).values_list("is_fallback", flat=True).last()
    )
    return (run.agent.fallback_model if fell_back else None) or run.agent.model


def _attempts(run: Run) -> list[Attempt]:
    return list(run.attempts.exclude(purpose=Attempt.Purpose.SUMMARY).defer("request", "response"))
