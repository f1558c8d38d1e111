"""Deciding a run's next model request from its ledger, and recording it before it is sent."""

from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now

from apps.agents.models import LanguageModel
from apps.conversations.hints import topic_of
from apps.conversations.models import ErrorReason, Run, RunError
from apps.inference.request import build_request
from apps.inference.types import Endpoint
from apps.runtime.endpoints import endpoint_of
from apps.runtime.models import Attempt, ToolCall, Turn
from apps.runtime.prompt.history import HistoryCuts
from apps.runtime.prompt.modes import Mode
from apps.runtime.prompt.planning import cuts_to_hand_on, next_plan, reason_for_reader
from apps.runtime.prompt.recipe import Recipe
from apps.runtime.prompt.work import Work
from apps.runtime.replies.calls import names_a_tool
from apps.runtime.temporal.workflows import DONE, Next
from apps.runtime.turn import finish
from apps.runtime.turn.loading import LoadedRun
from apps.runtime.turn.retries import ATTEMPTS_PER_INFERENCE, NextTry, next_try
from apps.streaming.drafts import has_draft, open_draft
from formation.database.compiled import Compiled
from formation.encryption import MissingKey


@dataclass(frozen=True, kw_only=True)
class RecordedRequest:
    attempt_id: UUID
    agent_id: UUID
    connector_id: UUID
    actor_id: str = field(repr=False)
    model_name: str
    endpoint: Endpoint
    body: dict[str, Any] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ModelRequest(RecordedRequest):
    this_try: NextTry
    turn: Turn
    mode: Mode
    purpose: str
    is_probe: bool
    draft_is_open: bool
    """If not, it opens with the first public words."""
    connector_kind: str
    topic: str
    history_cuts: HistoryCuts
    """What later turns start from, if it succeeds."""
    summarizes: bool


def begin_attempt(run: LoadedRun, *, is_first: bool = False) -> ModelRequest | Next:
    """Or wait until a retry is due, or end the run if the model may not be asked again. Hold the lock."""
    attempts: list[Attempt] = [] if is_first else _attempts.all(run.pk)
    this_try = next_try(run.agent, attempts)

    if not run.disclosable:
        return _fail(run, RunError.DISCLOSURE_DENIED)
    if this_try.inference > run.agent.max_inferences:
        return _fail(run, RunError.STEP_LIMIT)
    if this_try.counted > ATTEMPTS_PER_INFERENCE:
        # Had the last attempt failed, the run would have ended with it. So it was lost with its worker.
        return _fail(run, RunError.INTERNAL)
    if this_try.due and this_try.due > run.now:
        return Next(wait_seconds=(this_try.due - run.now).total_seconds())

    attempt = Attempt(
        run=run,
        inference=this_try.inference,
        number=this_try.number,
        model=this_try.model.name,
        is_fallback=this_try.is_fallback,
    )
    try:
        if request := _record(run, attempts, attempt, this_try):
            return request
    except MissingKey as error:
        attempt.status, attempt.error, attempt.finished_at = Attempt.Status.FAILED, str(error), Now()
        attempt.save(force_insert=True)
        return _fail(run, RunError.INTERNAL)
    last = attempts[-1]
    if this_try.can_hand_back and last.error_reason == ErrorReason.CONTEXT_OVERFLOW:
        # Nothing fits the fallback's window, which says nothing about the other model's.
        run.attempts.filter(pk=last.pk).update(retry_at=None)
        return begin_attempt(run)
    return _fail(run, RunError.PROVIDER_ERROR, reason_for_reader(run, last.error_reason, last.fits_fraction))


def _fail(run: Run, error: str, reason: str = "") -> Next:
    finish.fail(run, error, reason=reason)
    return DONE


def _record(run: Run, earlier: list[Attempt], attempt: Attempt, this_try: NextTry) -> ModelRequest | None:
    """None if the provider refused the prompt, and it has nothing left to lose."""
    turn, model = run.turn, this_try.model
    succeeded = [each for each in earlier if each.status == Attempt.Status.SUCCEEDED]
    calls = _calls.all(run.pk) if succeeded else []
    work = Work(succeeded, calls)
    refused = succeeded[-1] if succeeded and succeeded[-1].rejection else None
    mode = _mode_of(turn, model, work, calls, refused)
    streamed = mode.is_public or mode.awaits_label or this_try.must_stream
    is_public_answer = mode.is_public and not mode.may_call
    if refused:
        attempt.purpose = Attempt.Purpose.CONTINUATION
    elif mode.is_public:
        attempt.purpose = Attempt.Purpose.ANSWER if is_public_answer else Attempt.Purpose.REMARKS
    else:
        attempt.purpose = Attempt.Purpose.WORK
    endpoint = endpoint_of(model)
    last, counted = earlier[-1] if earlier else None, this_try.counted
    builder, plan = next_plan(
        run, work, endpoint, last, this_try.change, budget=model.history_budget, counted=counted
    )
    if plan is None:
        return None
    # Providers refuse reasoning that followed other tools, and a call of one that is no longer offered.
    retold = attempt.inference - 1 if mode.is_retold else max(plan.retold, turn.last_with_other_tools)
    plan = replace(plan, mode=mode, retold=retold)
    if plan.is_probe:
        # A stream can be left at its first word.
        attempt.purpose, streamed = Attempt.Purpose.WORK, streamed or not model.always_buffer
    body = build_request(endpoint, builder.build(plan), stream=streamed)
    attempt.request = Recipe.for_request(body, plan, endpoint, stream=streamed).stored()
    attempt.save(force_insert=True)

    # A remark stays until the next words. The text of an attempt that came to nothing goes now.
    draft_is_open = is_public_answer or bool(
        turn.streaming and last and last.outcome != Attempt.Status.SUCCEEDED and has_draft(run, last.id)
    )
    if draft_is_open:
        open_draft(run, attempt.id)
    return ModelRequest(
        attempt_id=attempt.id,
        agent_id=run.agent_id,
        connector_id=run.conversation.connector_id,
        actor_id=run.question.actor_id,
        this_try=this_try,
        model_name=model.name,
        endpoint=replace(endpoint, headers=run.trace.headers(attempt.id) | endpoint.headers),
        body=body,
        turn=turn,
        mode=mode,
        purpose=attempt.purpose,
        is_probe=plan.is_probe,
        draft_is_open=draft_is_open,
        connector_kind=run.conversation.connector.kind,
        topic=topic_of(run.conversation.connector_id, run.conversation.key),
        history_cuts=cuts_to_hand_on(run, builder, plan, attempt, counted=counted),
        summarizes=run.agent.summarize_history,
    )


def _mode_of(
    turn: Turn, model: LanguageModel, work: Work, calls: list[ToolCall], refused: Attempt | None
) -> Mode:
    # With no tools there is nothing to hand off from.
    work_is_over = not turn.tools or any(call.is_handoff for call in calls)
    must_retell = work.is_stuck
    if refused and refused.wrote_a_call:
        # Shown its calls and the tools again, it would most likely repeat itself. But without a tool that it had
        # and needs, it would make up the result.
        written = refused.response["text"] if refused.response else ""
        must_retell |= work_is_over or not names_a_tool(written, turn.tool_names)

    # A turn streams if either of its models can.
    if not turn.streaming or model.always_buffer:
        working, answer, retold = Mode.WHOLE_WORK, Mode.WHOLE_ANSWER, Mode.WHOLE_RETOLD_ANSWER
    elif turn.stream_remarks:
        working, answer, retold = Mode.OPEN_WORK, Mode.ANSWER, Mode.RETOLD_ANSWER
    elif refused:
        working, answer, retold = Mode.SECOND_WORK, Mode.SECOND_ANSWER, Mode.WHOLE_RETOLD_ANSWER
    else:
        working = Mode.FORCED_WORK if model.require_handoff else Mode.WORK
        answer, retold = Mode.ANSWER, Mode.RETOLD_ANSWER
    return retold if must_retell else answer if work_is_over else working


@Compiled
def _attempts(run_id: UUID) -> QuerySet[Attempt]:
    return Attempt.objects.filter(run=run_id)


@Compiled
def _calls(run_id: UUID) -> QuerySet[ToolCall]:
    return ToolCall.objects.filter(run=run_id).defer("arguments")
