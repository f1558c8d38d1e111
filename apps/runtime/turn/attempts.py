"""Deciding a run's next model request from its ledger, and recording it before it is sent."""

from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now

from apps.connectors.platforms import has_previews
from apps.conversations.hints import topic_of
from apps.conversations.models import ErrorReason, Run, RunError
from apps.inference.client import build_request
from apps.inference.types import Endpoint
from apps.runtime.endpoints import endpoint_of
from apps.runtime.models import Attempt, ToolCall, Turn
from apps.runtime.prompt.history import HistoryCuts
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
class ModelRequest:
    attempt_id: UUID
    agent_id: UUID
    connector_id: UUID
    actor_id: str = field(repr=False)
    this_try: NextTry
    model_name: str
    endpoint: Endpoint
    body: dict[str, Any] = field(repr=False)
    turn: Turn
    answering: bool
    """No tool may be called."""
    public: bool
    """What passes the guard streams into the draft."""
    previewed: bool
    is_continuation: bool
    topic: str
    history_cuts: HistoryCuts
    """What later turns start from, if it succeeds."""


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
    # With no tools there is nothing to hand off from.
    work_is_over = not turn.tools or any(call.is_handoff for call in calls)
    without_tools = work.is_stuck
    if refused and refused.wrote_a_call:
        # Shown its calls and the tools again, it would most likely repeat itself. But without a tool that it had
        # and needs, it would make up the result.
        written = refused.response["text"] if refused.response else ""
        without_tools |= work_is_over or not names_a_tool(written, turn.tool_names)
    answering = work_is_over or without_tools
    # A turn streams if either of its models can.
    may_be_watched = turn.streaming and not model.always_buffer and not refused
    public, streamed = may_be_watched and answering, may_be_watched or this_try.must_stream

    if refused:
        attempt.purpose = Attempt.Purpose.CONTINUATION
    else:
        attempt.purpose = Attempt.Purpose.ANSWER if public else Attempt.Purpose.WORK
    endpoint = endpoint_of(model)
    last, counted = earlier[-1] if earlier else None, this_try.counted
    builder, plan = next_plan(
        run, work, endpoint, last, this_try.change, budget=model.history_budget, counted=counted
    )
    if plan is None:
        return None
    plan = replace(
        plan,
        answering=answering,
        without_tools=without_tools,
        without_handoff=model.always_buffer,
        retold=attempt.inference - 1 if without_tools else plan.retold,
        # Only a turn that streams offers `begin_answer`. Any other could never end.
        must_call_tool=model.require_handoff and may_be_watched,
    )
    body = build_request(endpoint, builder.build(plan), stream=streamed)
    attempt.request = Recipe.for_request(body, plan, endpoint, stream=streamed).stored()
    attempt.save(force_insert=True)

    # An attempt that streams nothing still replaces an earlier one's draft.
    drafting = public or (turn.streaming and not may_be_watched and has_draft(run))
    if drafting:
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
        answering=answering,
        public=public,
        previewed=drafting and has_previews(run.conversation.connector.kind),
        is_continuation=refused is not None,
        topic=topic_of(run.conversation.connector_id, run.conversation.key),
        history_cuts=cuts_to_hand_on(run, builder, plan, attempt, counted=counted),
    )


@Compiled
def _attempts(run_id: UUID) -> QuerySet[Attempt]:
    return Attempt.objects.filter(run=run_id)


@Compiled
def _calls(run_id: UUID) -> QuerySet[ToolCall]:
    return ToolCall.objects.filter(run=run_id).defer("arguments")
