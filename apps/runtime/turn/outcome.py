"""Recording how a model request ended, in one transaction with whatever follows from it.

Each function is safe to repeat, as only an attempt that is still running can end.
"""

from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import timedelta

from django.db.models.functions import Now

from apps.conversations.fence import Fence
from apps.conversations.locking import wake_readers_later
from apps.conversations.models import Message, RunError
from apps.inference.types import AssistantMessage, ProviderError, Usage
from apps.runtime.models import Attempt
from apps.runtime.prompt.planning import history_is_suspect, keep_cuts, reason_for_reader
from apps.runtime.replies.spellings import StartsInside
from apps.runtime.replies.validation import InvalidReply, ValidReply, validate_reply
from apps.runtime.temporal.workflows import CARRY_ON, DONE, Next
from apps.runtime.tools.ledger import record_calls
from apps.runtime.turn import finish
from apps.runtime.turn.attempts import ModelRequest
from apps.runtime.turn.ending import end_attempt
from apps.runtime.turn.loading import LoadedRun, owned_run
from apps.runtime.turn.retries import cause_of, next_try, seconds_until_retry
from formation.text import storable


@dataclass(frozen=True)
class Outcome:
    result: AssistantMessage | ProviderError
    usage: Usage | None
    starts_in_reasoning: StartsInside
    is_labelled: bool
    """The provider labelled all its text as the answer beforehand, and no call followed."""


def record_outcome(fence: Fence, request: ModelRequest, outcome: Outcome) -> Next:
    if isinstance(outcome.result, ProviderError):
        return _record_failure(fence, request, outcome.result, outcome)
    return _record_response(fence, request, outcome.result, outcome)


def _record_response(
    fence: Fence, request: ModelRequest, response: AssistantMessage, outcome: Outcome
) -> Next:
    calls_tools = bool(response.tool_requests) and request.mode.may_call
    reply, verdict = "", {}
    if not calls_tools:
        try:
            valid = _validated(request, response, outcome)
            reply, verdict = valid.text, {"removed": valid.removed}
            if outcome.is_labelled or request.purpose == Attempt.Purpose.REMARKS:
                verdict["purpose"] = Attempt.Purpose.ANSWER
        except InvalidReply as invalid:
            verdict = {"rejection": storable(str(invalid)), "rejection_rule": invalid.rule}
    with owned_run(fence) as run:
        wake_readers_later(run.conversation)
        if not end_attempt(
            request, Attempt.Status.SUCCEEDED, outcome.usage, response=asdict(response), **verdict
        ):
            return CARRY_ON
        keep_cuts(run.conversation, request.history_cuts)
        if calls_tools:
            record_calls(run, request.turn, request.attempt_id, response.tool_requests)
            return CARRY_ON
        return _accept_or_refuse(run, request, reply)


def _validated(
    request: ModelRequest, response: AssistantMessage, outcome: Outcome, *, cut_short: bool = False
) -> ValidReply:
    if response.tool_requests:
        raise InvalidReply(
            "You called a tool, but none can run now. Write the answer from what you have.",
            rule="tool_call_in_answer",
        )
    return validate_reply(
        response.text,
        starts_in_reasoning=outcome.starts_in_reasoning,
        reply_schema=request.turn.reply_schema,
        tool_names=request.turn.tool_names,
        may_call=request.mode.may_call,
        last_try=request.purpose == Attempt.Purpose.CONTINUATION or cut_short,
        cut_short=cut_short,
    )


def _accept_or_refuse(run: LoadedRun, request: ModelRequest, reply: str) -> Next:
    if not run.disclosable:
        finish.fail(run, RunError.DISCLOSURE_DENIED)
    elif reply:
        finish.complete(run, reply=reply, format=_format(request))
    elif request.purpose == Attempt.Purpose.CONTINUATION:
        finish.fail(run, RunError.INVALID_REPLY)
    else:
        return CARRY_ON
    return DONE


def _format(request: ModelRequest) -> str:
    return Message.Format.MARKDOWN if request.turn.reply_schema is None else Message.Format.PLAIN


def _record_failure(fence: Fence, request: ModelRequest, error: ProviderError, outcome: Outcome) -> Next:
    partial, usage, cause = _partial_reply(request, error, outcome), outcome.usage, cause_of(error)
    with owned_run(fence) as run:
        wake_readers_later(run.conversation)
        seconds = seconds_until_retry(
            request.this_try,
            error,
            now=run.now,
            history_is_suspect=history_is_suspect(
                run, cause, answer_began=bool(usage and usage.output_tokens)
            ),
        )
        end_attempt(
            request,
            Attempt.Status.FAILED,
            usage,
            error=str(error),
            error_detail=error.detail,
            error_reason=cause,
            fits_fraction=error.fits_fraction,
            removed=partial.removed if partial else "",
            retry_at=None if seconds is None else Now() + timedelta(seconds=seconds),
        )
        following = next_try(run.agent, list(run.attempts.defer("request", "response")))
        if following.is_allowed:
            same_model = following.is_fallback == request.this_try.is_fallback
            return Next(wait_seconds=seconds) if seconds and same_model else CARRY_ON
        if partial and run.disclosable:
            finish.cut_short(run, reply=partial.text, format=_format(request))
        else:
            finish.fail(run, error.code, reason=reason_for_reader(run, error.reason, error.fits_fraction))
        return DONE


def _partial_reply(request: ModelRequest, error: ProviderError, outcome: Outcome) -> ValidReply | None:
    """Where a tool could have been called, the text may be a private remark and no answer."""
    if error.reason == "token_limit" and (outcome.is_labelled or not request.mode.may_call):
        with suppress(InvalidReply):
            return _validated(request, AssistantMessage(text=error.partial_text), outcome, cut_short=True)
    return None
