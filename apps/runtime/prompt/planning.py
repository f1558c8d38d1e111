"""Choosing an attempt's prompt from how the one before it ended."""

from dataclasses import asdict, replace

from django.db.models import Q

from apps.conversations.models import Conversation, ErrorReason, Run, RunError, RunStatus
from apps.inference.types import Endpoint
from apps.runtime.models import Attempt
from apps.runtime.prompt.builder import PromptBuilder, PromptPlan
from apps.runtime.prompt.history import HistoryCuts
from apps.runtime.prompt.recipe import Recipe
from apps.runtime.prompt.work import Work
from apps.runtime.turn.interruptions import RunFailed
from apps.runtime.turn.retries import ATTEMPTS_PER_INFERENCE, NOT_COUNTED, NextTry


def next_plan(
    run: Run, work: Work, endpoint: Endpoint, this_try: NextTry, last: Attempt | None
) -> tuple[PromptBuilder, PromptPlan]:
    """A turn's prompt only grows at its end, unless the provider refuses it or the model is changed.

    Raises `RunFailed` if the prompt was refused, and no other is left to try.
    """
    changes_hands = last is not None and last.is_fallback != this_try.is_fallback
    recipe = Recipe.of(last) if last and not changes_hands else None
    recipe = recipe if recipe and recipe.was_for(endpoint) else None
    budget = recipe.plan.cuts.budget if recipe else this_try.model.history_budget
    builder = PromptBuilder(run, work, accepts=endpoint.accepts, budget=budget)
    if not (last and recipe):
        plan = PromptPlan(cuts=builder.within(HistoryCuts(**run.conversation.history_cuts)))
    elif last.error_reason == ErrorReason.CONTEXT_OVERFLOW:
        shorter = builder.shorter(recipe.plan, attempt=this_try.counted, fits_fraction=last.fits_fraction)
        plan = _or_fail(shorter, last)
    elif last.error_reason == ErrorReason.CONTENT_FILTERED:
        plan = _or_fail(builder.without_history(recipe.plan), last)
    elif last.error_reason == Attempt.UNEXPLAINED:
        plan = builder.without_history(recipe.plan) or recipe.plan
    elif last.error_reason == "file_refused":
        plan = builder.without_earlier_media(recipe.plan) or builder.without_media(recipe.plan)
    elif _is_last_hope(this_try, last) and (plainer := builder.without_earlier_media(recipe.plan)):
        plan = plainer
    else:
        return builder, recipe.plan
    # Reasoning is valid only for the model that wrote it, after the very prompt that it followed.
    # Another provider may also refuse calls that lack its own kind of id or signature.
    # Arguments that are replayed must be whole JSON, so only a record can shorten them.
    retells = changes_hands or work.has_reasoning or work.has_arguments_over(plan.work_cap)
    return builder, replace(plan, retold=this_try.inference - 1) if retells else plan


def _is_last_hope(this_try: NextTry, last: Attempt) -> bool:
    """A server that an old image brings down says nothing of the cause, and would fail every later turn."""
    return this_try.counted == ATTEMPTS_PER_INFERENCE and last.error_reason not in NOT_COUNTED


def history_may_be_at_fault(run: Run, *, answer_began: bool) -> bool:
    """Whether a request that the provider's filter refused is worth one more try, with no history."""
    earlier = Run.objects.filter(
        conversation_id=run.conversation_id, number__gte=run.history_from, number__lt=run.number
    )
    previous = earlier.order_by("-number").values_list("error_reason", flat=True).first()
    if previous == ErrorReason.CONTENT_FILTERED:
        return True
    # The filter may be seeing the text of these for the first time.
    unfinished = ~Q(status=RunStatus.COMPLETED) & ~Q(error_reason=ErrorReason.CONTENT_FILTERED)
    shortened = Q(attempts__error_reason=ErrorReason.CONTEXT_OVERFLOW)
    return not answer_began and earlier.filter(unfinished | shortened).exists()


def was_refused_before(run: Run) -> bool:
    """The message before this one met an unexplained refusal too, so its text may be what the provider refuses."""
    return Attempt.objects.filter(
        run__conversation_id=run.conversation_id,
        run__number=run.number - 1,
        run__number__gte=run.history_from,
        run__status=RunStatus.FAILED,
        error_reason=Attempt.UNEXPLAINED,
    ).exists()


def cuts_to_hand_on(run: Run, builder: PromptBuilder, plan: PromptPlan, this_try: NextTry) -> HistoryCuts:
    """What later turns start from if this attempt succeeds. Not cuts that made room for this turn's own bulk."""
    standing = HistoryCuts(**run.conversation.history_cuts)
    # Its window and its refusals say nothing about the model that the next turn starts with.
    if this_try.is_fallback:
        return standing
    own_bulk = this_try.inference > 1 or (
        this_try.counted > 1 and builder.question_size() > builder.history_size(plan.cuts)
    )
    if own_bulk:
        return replace(standing, floor=plan.cuts.floor, media_from=plan.cuts.media_from)
    return plan.cuts if plan.cuts.last else plan.cuts.lasting()


def keep_cuts(conversation: Conversation, cuts: HistoryCuts) -> None:
    """The caller holds the conversation's lock."""
    if cuts != HistoryCuts(**conversation.history_cuts):
        conversation.history_cuts = asdict(cuts)
        conversation.save(update_fields=["history_cuts"])


def _or_fail(plan: PromptPlan | None, last: Attempt) -> PromptPlan:
    if plan is None:
        raise RunFailed(RunError.PROVIDER_ERROR, reason=last.error_reason)
    return plan
