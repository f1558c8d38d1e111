"""Closing an attempt in the ledger, with what it spent. Only one that is still running can end."""

from typing import Any

from django.db.models.functions import Now

from apps.inference.types import Usage
from apps.runtime.models import Attempt
from apps.runtime.turn.attempts import RecordedRequest
from apps.usage.actions import count_erased
from apps.usage.budget import charge


def record_interruption(request: RecordedRequest, usage: Usage | None) -> None:
    """Unfenced: tokens were spent whoever owns the run now, and whether or not it is still open."""
    if usage and not Attempt.objects.filter(pk=request.attempt_id).update(**_usage_fields(usage)):
        tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        charge(connector_id=request.connector_id, actor_id=request.actor_id, tokens=tokens)
        count_erased(
            agent_id=request.agent_id,
            connector_id=request.connector_id,
            model=request.model_name,
            input_tokens=usage.input_tokens or 0,
            output_tokens=usage.output_tokens or 0,
        )
    end_attempt(request, Attempt.Status.ABANDONED, None, error="Its worker was stopped.")


def end_attempt(request: RecordedRequest, status: str, usage: Usage | None, **fields: Any) -> bool:
    running = Attempt.objects.filter(pk=request.attempt_id, status=Attempt.Status.RUNNING)
    return bool(running.update(status=status, finished_at=Now(), **_usage_fields(usage), **fields))


def _usage_fields(usage: Usage | None) -> dict[str, Any]:
    if usage is None:
        return {}
    return {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "usage": usage.raw}
