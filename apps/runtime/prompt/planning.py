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


def next_plan(
    run: Run, builder: PromptBuilder, work: Work, endpoint: Endpoint, attempt: Attempt, last: Attempt | None
) -> PromptPlan:
    """A turn's prompt only grows at its end, unless the provider refuses it or the model is changed.

    Raises `RunFailed` if the prompt was refused, and no other is left to try.
    """
    recipe = Recipe.of(last) if last else None
    if not (last and recipe and recipe.was_for(endpoint)):
        standing = HistoryCuts(**run.conversation.history_cuts)
        plan = PromptPlan(cuts=builder.within(run.agent.model.history_budget, standing))
    elif last.error_reason == ErrorReason.CONTEXT_OVERFLOW:
        shorter = builder.shorter(recipe.plan, attempt=attempt.number, fits_fraction=last.fits_fraction)
        plan = _or_fail(shorter, last)
    elif last.error_reason == ErrorReason.CONTENT_FILTERED:
        plan = _or_fail(builder.without_history(recipe.plan), last)
    else:
        return recipe.plan
    # Reasoning is valid only for the model that wrote it, after the very prompt that it followed.
    return replace(plan, retold=attempt.inference - 1) if work.has_reasoning else plan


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


def cuts_to_hand_on(run: Run, builder: PromptBuilder, plan: PromptPlan, attempt: Attempt) -> HistoryCuts:
    """What later turns start from if this attempt succeeds. Not cuts that made room for this turn's own bulk."""
    own_bulk = attempt.inference > 1 or (
        attempt.number > 1 and len(builder.question) > builder.history_size(plan.cuts)
    )
    if own_bulk:
        return replace(HistoryCuts(**run.conversation.history_cuts), floor=plan.cuts.floor)
    return plan.cuts if plan.cuts.last else HistoryCuts(floor=plan.cuts.floor)


def keep_cuts(conversation: Conversation, cuts: HistoryCuts) -> None:
    """The caller holds the conversation's lock."""
    if cuts != HistoryCuts(**conversation.history_cuts):
        conversation.history_cuts = asdict(cuts)
        conversation.save(update_fields=["history_cuts"])


def _or_fail(plan: PromptPlan | None, last: Attempt) -> PromptPlan:
    if plan is None:
        raise RunFailed(RunError.PROVIDER_ERROR, reason=last.error_reason)
    return plan
