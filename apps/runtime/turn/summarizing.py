"""The attempts that follow a reply, each of which folds a block of old exchanges into the summary.

The conversation's lock is held only to record one and to store its summary, so no turn waits while history is read.
The attempt is its own fence: whatever discards summaries ends it, and only a running one can store its text.
"""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Max
from django.db.models.functions import Now

from apps.agents.models import LanguageModel
from apps.conversations.fence import Fenced
from apps.conversations.models import ErrorReason, Message, Run, RunError, RunStatus
from apps.inference.request import build_request
from apps.inference.types import AssistantMessage, ProviderError, Usage
from apps.runtime.endpoints import endpoint_of
from apps.runtime.models import Attempt
from apps.runtime.prompt.folding import (
    LEAST_ROOM,
    LONGEST_SUMMARY,
    Fold,
    Task,
    end_of_block,
    end_of_half,
    prompt_for,
    summary_from,
)
from apps.runtime.prompt.history import HistoryCuts
from apps.runtime.prompt.notes import GAP, without_the_unfinished
from apps.runtime.prompt.recipe import Recipe
from apps.runtime.prompt.summaries import add_summary, latest_summary
from apps.runtime.prompt.wording import END_OF_SUMMARY, SUMMARY
from apps.runtime.replies.spellings import StartsInside
from apps.runtime.replies.validation import InvalidReply, validate_reply
from apps.runtime.turn.attempts import RecordedRequest
from apps.runtime.turn.ending import end_attempt, record_interruption
from apps.runtime.turn.loading import LoadedRun, locked_run, unlocked_run
from apps.runtime.turn.retries import cause_of
from apps.usage.budget import spent
from formation.text import storable

LEASE = timedelta(seconds=8)
# The wait doubles with each failure in a row, up to this.
MOST_MESSAGES_BETWEEN_TRIES = 32
# Failures in a row are counted no further, as the column is small.
_HIGHEST_NUMBER = 999
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_CHARACTERS_PER_TOKEN = 3
# The share of its length at which a summary has too little room left for a block's notes.
_FULL_FROM = 0.75
_BROKE_OFF = "notes_broke_off"


@dataclass(frozen=True, kw_only=True)
class SummaryRequest(RecordedRequest):
    run_id: UUID
    model: LanguageModel
    fold: Fold


def begin_summary(run_id: UUID) -> SummaryRequest | None:
    """None if none is due. Raises `Fenced` if the run was erased."""
    run = unlocked_run(run_id)
    if not _may_summarize(run):
        return None
    last_id, summary = run.conversation.summary_attempt_id, latest_summary(run)
    last = _last_attempt(last_id)
    if (last and _must_wait(run, last)) or not (fold := _due(run, summary, last)) or _is_over_budget(run):
        return None
    model, start = run.agent.model, _start(run, summary)
    endpoint, stream = endpoint_of(model), not model.always_buffer

    with locked_run(run_id) as run:
        is_unchanged = run.conversation.summary_attempt_id == last_id
        if not (is_unchanged and _may_summarize(run) and _start(run, latest_summary(run)) == start):
            return None
        attempt = _record(run, last)

    # Only now is the text read, since from here on an edit or an erasure ends the attempt.
    prompt, fold = prompt_for(run, fold)
    body = build_request(endpoint, prompt, stream=stream)
    recipe = Recipe.for_request(body, fold, endpoint, stream=stream)
    running = Attempt.objects.filter(pk=attempt.pk, status=Attempt.Status.RUNNING)
    if not running.update(request=recipe.stored()):
        return None
    return SummaryRequest(
        attempt_id=attempt.pk,
        agent_id=run.agent_id,
        connector_id=run.conversation.connector_id,
        actor_id=run.question.actor_id,
        model_name=model.name,
        endpoint=endpoint,
        body=body,
        run_id=run_id,
        model=model,
        fold=fold,
    )


def _may_summarize(run: LoadedRun) -> bool:
    is_wanted = run.agent.summarize_history and run.disclosable and not run.conversation.paused
    has_replied = run.status == RunStatus.COMPLETED or run.error == RunError.TRUNCATED
    return is_wanted and has_replied and not run.replaced


def _is_over_budget(run: LoadedRun) -> bool:
    budget = run.agent.daily_tokens_per_actor
    actor = {"connector_id": run.conversation.connector_id, "actor_id": run.question.actor_id}
    return budget is not None and spent(**actor, day=run.now.date()) >= budget


def _start(run: Run, summary: Message | None) -> int:
    """The first position that may be shown and is in no summary."""
    floor = HistoryCuts(**run.conversation.history_cuts).floor
    return max(summary.position + 1 if summary else 1, floor, run.conversation.history_from)


def _last_attempt(attempt_id: UUID | None) -> Attempt | None:
    attempts = Attempt.objects.select_related("run").defer("response")
    return attempts.filter(pk=attempt_id).first() if attempt_id else None


def _must_wait(run: LoadedRun, last: Attempt) -> bool:
    if last.status == Attempt.Status.RUNNING:
        return last.retry_at > run.now
    if last.status != Attempt.Status.FAILED:
        return False
    if last.error_reason == _BROKE_OFF:
        return False
    fold = _fold_of(last)
    if last.error_reason == ErrorReason.CONTEXT_OVERFLOW and fold and fold.room > LEAST_ROOM:
        return False
    return run.number - last.run.number < min(2 ** max(last.number - 2, 0), MOST_MESSAGES_BETWEEN_TRIES)


def _fold_of(attempt: Attempt | None) -> Fold | None:
    recipe = Recipe.of(attempt) if attempt else None
    return recipe.plan if recipe and isinstance(recipe.plan, Fold) else None


def _due(run: Run, summary: Message | None, last: Attempt | None) -> Fold | None:
    model, cuts, since = run.agent.model, HistoryCuts(**run.conversation.history_cuts), _start(run, summary)
    room = budget = model.history_budget
    if budget < LEAST_ROOM:
        return None
    if cuts.squeezed_to is not None and cuts.budget == budget:
        room = min(room, cuts.squeezed_to)
    tried = _fold_of(last)
    if last and tried and summary and _must_shorten(summary, last, tried):
        return replace(tried, summary_id=summary.pk, since=tried.before, task="shorten", is_second_try=False)
    if last and tried and last.error_reason == _BROKE_OFF and tried.since >= since:
        task: Task = "add" if summary else "rewrite"
        return replace(tried, before=end_of_half(run, tried), task=task, is_second_try=True)
    if last and tried and (last.model, tried.budget) == (model.name, budget):
        room = min(room, tried.room)
        if last.error_reason == ErrorReason.CONTEXT_OVERFLOW:
            room = int(room * min(last.fits_fraction or 1, 1) / 2)
        elif last.error_reason == ErrorReason.CONTENT_FILTERED:
            # That block would be refused again. It is passed over once it has left the prompt anyway.
            if cuts.since < tried.before:
                return None
            since = max(since, tried.before)
    room = max(room, LEAST_ROOM)
    history_room = room - min(len(summary.text) if summary else 0, room // 2)
    if not (before := end_of_block(run, since=since, room=history_room, left_out_before=cuts.first)):
        return None
    limits = [model.parameters.get(name) for name in _TOKEN_LIMITS]
    writable = [_CHARACTERS_PER_TOKEN * limit for limit in limits if isinstance(limit, int) and limit > 0]
    length = min(room // 4, LONGEST_SUMMARY, *writable)
    return Fold(
        summary_id=summary.pk if summary else None,
        since=since,
        before=before,
        budget=budget,
        room=room,
        length=length,
        task="add" if summary and len(summary.text) > _FULL_FROM * length else "rewrite",
    )


def _must_shorten(summary: Message, last: Attempt, tried: Fold) -> bool:
    """It is asked for once after each block, so a model that fails at it holds up no later block."""
    return summary.attempt_id == last.pk and tried.task != "shorten" and len(summary.text) > tried.length


def _record(run: LoadedRun, last: Attempt | None) -> Attempt:
    if last:
        Attempt.objects.filter(pk=last.pk, status=Attempt.Status.RUNNING).update(
            status=Attempt.Status.ABANDONED, error="Its worker was lost.", finished_at=Now()
        )
    attempt = Attempt.objects.create(
        run=run,
        inference=run.attempts.aggregate(last=Max("inference"))["last"] + 1,
        number=min(last.number + 1, _HIGHEST_NUMBER) if last and last.status == Attempt.Status.FAILED else 1,
        purpose=Attempt.Purpose.SUMMARY,
        model=run.agent.model.name,
        retry_at=run.now + LEASE,
    )
    run.conversation.summary_attempt_id = attempt.pk
    run.conversation.save(update_fields=["summary_attempt_id"])
    return attempt


def end_summary(
    request: SummaryRequest,
    result: AssistantMessage | ProviderError,
    usage: Usage | None,
    starts_in_reasoning: StartsInside,
) -> None:
    """Safe to repeat."""
    text, fields = _judged(request, result, starts_in_reasoning)
    status = Attempt.Status.SUCCEEDED if text else Attempt.Status.FAILED
    with suppress(Fenced), locked_run(request.run_id) as run:
        if end_attempt(request, status, usage, retry_at=None, **fields):
            if text:
                through, is_shortened = request.fold.before - 1, request.fold.task == "shorten"
                add_summary(
                    run, text, through=through, attempt_id=request.attempt_id, is_shortened=is_shortened
                )
            return
    record_interruption(request, usage)


def _judged(
    request: SummaryRequest, result: AssistantMessage | ProviderError, starts_in_reasoning: StartsInside
) -> tuple[str, dict[str, Any]]:
    """The summary, which is empty after a failure, and what the ledger keeps."""
    fold = request.fold
    if isinstance(result, AssistantMessage):
        response = asdict(replace(result, replay={}))
        try:
            text = summary_from(fold, _without_reasoning(result.text, starts_in_reasoning))
        except InvalidReply as invalid:
            return "", {"response": response, "error": f"Its reply was no summary ({invalid.rule})."}
        if text == GAP:
            return "", {"response": response, "error": "Its reply was one endless note."}
        return text, {"response": response}
    if result.reason == "token_limit" and fold.task == "shorten":
        if (text := summary_from(fold, "")) != GAP:
            return text, {}
    # Text that may all be reasoning is no use.
    elif result.reason == "token_limit" and not starts_in_reasoning:
        with suppress(InvalidReply):
            text = _without_reasoning(result.partial_text, False, cut_short=True)
            whole = without_the_unfinished(text, fold.length)
            if whole and len(text) >= fold.length // 2:
                # What is missing is the newest, so the model is first asked for less.
                if fold.is_second_try:
                    return summary_from(fold, f"{whole}\n{GAP}"), {}
                return "", {"error": str(result), "error_reason": _BROKE_OFF}
    return "", {
        "error": str(result),
        "error_detail": result.detail,
        "error_reason": cause_of(result),
        "fits_fraction": result.fits_fraction,
    }


def _without_reasoning(text: str, starts_inside: StartsInside, *, cut_short: bool = False) -> str:
    valid = validate_reply(
        text,
        starts_in_reasoning=starts_inside,
        reply_schema=None,
        tool_names=(),
        last_try=True,
        cut_short=cut_short,
    )
    # A model that copies the earlier summary may copy our marks round it too.
    notes = valid.text.strip().removeprefix(SUMMARY).removesuffix(END_OF_SUMMARY)
    return storable(notes.strip())
