"""Recording how a model request ended, in one transaction with whatever follows from it.

Each function is safe to repeat, as only an attempt that is still running can end.
"""

import random
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.db.models.functions import Now

from apps.conversations.fence import Fence, owning
from apps.conversations.locking import is_disclosable
from apps.conversations.models import Message, Run, RunError
from apps.inference.types import AssistantMessage, ProviderError, Usage
from apps.runtime.models import Attempt
from apps.runtime.replies.validation import InvalidReply, validate_reply
from apps.runtime.temporal.workflows import CARRY_ON, DONE, Next
from apps.runtime.tools.ledger import record_calls
from apps.runtime.turn import finish
from apps.runtime.turn.attempts import ATTEMPTS_PER_INFERENCE, ModelRequest
from formation.text import storable


@dataclass(frozen=True)
class Outcome:
    result: AssistantMessage | ProviderError
    usage: Usage | None


def record_outcome(fence: Fence, request: ModelRequest, outcome: Outcome) -> Next:
    if isinstance(outcome.result, ProviderError):
        return _record_failure(fence, request, outcome.result, outcome.usage)
    return _record_response(fence, request, outcome.result, outcome.usage)


def _record_response(
    fence: Fence, request: ModelRequest, response: AssistantMessage, usage: Usage | None
) -> Next:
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
        return _accept_or_refuse(run, request, reply)


def _validated(request: ModelRequest, response: AssistantMessage) -> str:
    if response.tool_requests:
        raise InvalidReply(
            "You called a tool, but none can run now. Write the answer from what you have.",
            rule="tool_call_in_answer",
        )
    return validate_reply(
        response.text,
        starts_in_reasoning=request.starts_in_reasoning,
        reply_schema=request.turn.reply_schema,
        tool_names=request.turn.tool_names,
    ).text


def _accept_or_refuse(run: Run, request: ModelRequest, reply: str) -> Next:
    if not is_disclosable(run.conversation_id):
        finish.fail(run, RunError.DISCLOSURE_DENIED)
    elif reply:
        is_envelope = request.turn.reply_schema is not None
        finish.complete(
            run, reply=reply, format=Message.Format.PLAIN if is_envelope else Message.Format.MARKDOWN
        )
    elif request.is_continuation:
        finish.fail(run, RunError.INVALID_REPLY)
    else:
        return CARRY_ON
    return DONE


def _record_failure(fence: Fence, request: ModelRequest, error: ProviderError, usage: Usage | None) -> Next:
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
        finish.fail(run, error.code)
        return DONE


def record_interruption(request: ModelRequest, usage: Usage | None) -> None:
    """Unfenced: tokens were spent whoever owns the run now, and whether or not it is still open."""
    _end(request, Attempt.Status.ABANDONED, usage, error="Its worker was stopped.")
    if usage:
        Attempt.objects.filter(pk=request.attempt_id).update(**_usage_fields(usage))


def _end(request: ModelRequest, status: str, usage: Usage | None, **fields: Any) -> bool:
    running = Attempt.objects.filter(pk=request.attempt_id, status=Attempt.Status.RUNNING)
    return bool(running.update(status=status, finished_at=Now(), **_usage_fields(usage), **fields))


def _usage_fields(usage: Usage | None) -> dict[str, Any]:
    if usage is None:
        return {}
    return {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "usage": usage.raw}
