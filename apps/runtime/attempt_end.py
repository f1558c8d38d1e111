"""Recording how a model request ended, in one transaction with whatever follows from it.

Each function is safe to repeat, as only an attempt that is still running can end.
"""

import random
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db.models.functions import Now

from apps.conversations.fence import Fence, owning
from apps.conversations.locking import is_disclosable
from apps.conversations.models import Message, Run, RunError
from apps.inference.types import AssistantTurn, ProviderError, Usage
from apps.runtime import closing
from apps.runtime.attempt_start import ATTEMPTS_PER_INFERENCE, Request
from apps.runtime.models import Attempt
from apps.runtime.tool_ledger import record_calls
from apps.runtime.validation import InvalidReply, validate_reply
from apps.runtime.workflows import CARRY_ON, DONE, Next
from formation.text import storable


def record_response(fence: Fence, request: Request, response: AssistantTurn, usage: Usage | None) -> Next:
    calls_tools = bool(response.tool_requests) and not request.answering
    reply = rejection = ""
    if not calls_tools:
        try:
            reply = _validated(request, response)
        except InvalidReply as invalid:
            rejection = storable(str(invalid))
    with owning(fence) as run:
        if not _end(request, Attempt.Status.SUCCEEDED, usage, response=asdict(response), rejection=rejection):
            return CARRY_ON
        if calls_tools:
            record_calls(run, request.turn, request.attempt_id, response.tool_requests)
            return CARRY_ON
        return _settle_reply(run, request, reply)


def _validated(request: Request, response: AssistantTurn) -> str:
    if response.tool_requests:
        raise InvalidReply("You called a tool, but none can run now. Write the answer from what you have.")
    return validate_reply(
        response.text,
        starts_in_reasoning=request.starts_in_reasoning,
        reply_schema=request.turn.reply_schema,
        tool_names=request.turn.tool_names,
    )


def _settle_reply(run: Run, request: Request, reply: str) -> Next:
    if not is_disclosable(run.conversation_id):
        closing.fail(run, RunError.DISCLOSURE_DENIED)
    elif reply:
        is_envelope = request.turn.reply_schema is not None
        closing.complete(
            run, reply=reply, format=Message.Format.PLAIN if is_envelope else Message.Format.MARKDOWN
        )
    elif request.is_continuation:
        closing.fail(run, RunError.INVALID_REPLY)
    else:
        return CARRY_ON
    return DONE


def record_failure(fence: Fence, request: Request, error: ProviderError, usage: Usage | None) -> Next:
    retrying = error.retryable and request.number < ATTEMPTS_PER_INFERENCE
    # Jitter, so that turns which were throttled together do not return together.
    backoff = 2 ** (request.number - 2) * random.uniform(1, 1.5)
    seconds = max(backoff, error.retry_after or 0)
    retry_at = Now() + timedelta(seconds=seconds) if retrying else None
    with owning(fence) as run:
        _end(
            request,
            Attempt.Status.FAILED,
            usage,
            error=str(error),
            error_detail=error.detail,
            retry_at=retry_at,
        )
        if retrying:
            return Next(wait_seconds=seconds)
        closing.fail(run, error.code)
        return DONE


def record_interruption(request: Request, usage: Usage | None) -> None:
    """Unfenced: tokens were spent whoever owns the run now, and whether or not it is still open."""
    _end(request, Attempt.Status.ABANDONED, usage, error="Its worker was stopped.")
    if usage:
        Attempt.objects.filter(pk=request.attempt_id).update(**_usage_fields(usage))


def _end(request: Request, status: str, usage: Usage | None, **fields: Any) -> bool:
    running = Attempt.objects.filter(pk=request.attempt_id, status=Attempt.Status.RUNNING)
    return bool(running.update(status=status, finished_at=Now(), **_usage_fields(usage), **fields))


def _usage_fields(usage: Usage | None) -> dict[str, Any]:
    if usage is None:
        return {}
    return {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "usage": usage.raw}
