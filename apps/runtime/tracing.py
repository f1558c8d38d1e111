"""A run's spans, in OpenTelemetry's GenAI conventions.

They are read from the ledger as the run ends, so a worker that died on the way leaves no hole in the trace.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models.fields.json import KT
from django.db.models.functions import Now

from apps.conversations.models import Run, RunStatus
from apps.inference.cached_tokens import cached_tokens
from apps.runtime.models import Attempt, ToolCall
from formation.traces import Span

# The conventions name a provider by the API that it speaks, whoever hosts it.
_PROVIDERS = {"chat_completions": "openai", "responses": "openai"}


def trace_ending(run: Run) -> None:
    """Call it in the transaction that ends the run, which may go on to delete it."""
    if run.trace.is_recorded:
        transaction.on_commit(partial(run.trace.record, list(_spans(run))), robust=True)


def _spans(ended: Run) -> Iterator[Span]:
    run = Run.objects.select_related("agent").annotate(now=Now()).get(pk=ended.pk)
    end = run.finished_at or run.now
    # For receivers that group or filter spans without looking at their parents.
    common = {"gen_ai.conversation.id": str(run.conversation_id), "formation.run.id": str(run.id)}
    yield Span(
        key=run.id,
        name=f"invoke_agent {run.agent.slug}",
        start=run.created_at,
        end=end,
        error_type=run.error,
        attributes={
            **common,
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": run.agent.slug,
            # One that is erased before it ends is as good as cancelled.
            "formation.run.status": str(run.status if run.is_finished else RunStatus.CANCELLED),
            "formation.run.first_word_seconds": run.first_word_at
            and (run.first_word_at - run.created_at).total_seconds(),
        },
    )
    yield from _attempts(run, end, common)
    if calls := list(_tool_calls(run, end, common)):
        yield from calls
        yield from _decisions(run, end, common)


def _attempts(run: Run, end: datetime, common: dict[str, Any]) -> Iterator[Span]:
    asked = {f"asked_{name}": KT(f"request__recipe__endpoint__{name}") for name in ("api", "model")}
    attempt: Any
    for attempt in run.attempts.defer("request", "response").annotate(**asked):
        model = attempt.asked_model or attempt.model
        cache_read, cache_written = cached_tokens(attempt.usage)
        yield Span(
            key=attempt.id,
            name=f"chat {model}".strip(),
            start=attempt.started_at,
            end=attempt.finished_at or end,
            is_request=True,
            error_type=_error_of(attempt),
            attributes={
                **common,
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": _PROVIDERS.get(attempt.asked_api, attempt.asked_api),
                "gen_ai.request.model": model,
                "gen_ai.usage.input_tokens": attempt.input_tokens,
                "gen_ai.usage.cache_read.input_tokens": cache_read,
                "gen_ai.usage.cache_creation.input_tokens": cache_written,
                "gen_ai.usage.output_tokens": attempt.output_tokens,
                "formation.model": attempt.model,
                "formation.inference": attempt.inference,
                "formation.attempt": attempt.number,
                "formation.attempt.purpose": attempt.purpose,
            },
        )


def _error_of(attempt: Attempt) -> str:
    if attempt.rejection:
        return "invalid_reply"
    if attempt.status == Attempt.Status.FAILED:
        return "provider_error" if attempt.error_reason in ("", Attempt.UNEXPLAINED) else attempt.error_reason
    return "" if attempt.status == Attempt.Status.SUCCEEDED else "abandoned"


def _tool_calls(run: Run, end: datetime, common: dict[str, Any]) -> Iterator[Span]:
    # One that Formation answers may bear a name that the model made up, and that is text.
    for call in run.tool_calls.exclude(executor=ToolCall.Executor.FORMATION).defer("arguments", "result"):
        yield Span(
            key=call.id,
            name=f"execute_tool {call.tool}",
            start=call.started_at or call.finished_at or end,
            end=call.finished_at or end,
            error_type="" if call.status == ToolCall.Status.SUCCEEDED else call.status,
            attributes={
                **common,
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": call.tool,
                "gen_ai.tool.call.id": str(call.id),
            },
        )


def _decisions(run: Run, end: datetime, common: dict[str, Any]) -> Iterator[Span]:
    for decision in run.inputs.all():
        yield Span(
            key=decision.id,
            name=f"await {decision.kind}",
            start=decision.created_at,
            end=decision.decided_at or min(decision.expires_at, end),
            attributes={**common, "formation.decision": decision.status},
        )
