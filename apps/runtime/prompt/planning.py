"""Choosing an attempt's prompt from the one before it."""

from dataclasses import asdict, replace
from enum import Enum, auto
from typing import cast

from django.db.models import Q

from apps.conversations.models import Conversation, ErrorReason, Run, RunStatus
from apps.inference.types import Endpoint
from apps.runtime.models import Attempt
from apps.runtime.prompt.builder import WINDOW_MARGIN, PromptBuilder, PromptPlan
from apps.runtime.prompt.file_search import FileSearch
from apps.runtime.prompt.history import HistoryCuts
from apps.runtime.prompt.recipe import Recipe
from apps.runtime.prompt.summaries import discard_summaries, latest_summary
from apps.runtime.prompt.work import Work


class Change(Enum):
    """How a prompt differs from the one before it, besides having grown at its end."""

    NONE = auto()
    OTHER_MODEL = auto()
    SHORTER = auto()
    NO_HISTORY = auto()
    NO_HISTORY_IF_ANY = auto()
    FEWER_FILES = auto()
    MORE_FILES = auto()
    NO_EARLIER_FILES = auto()


def next_plan(
    run: Run,
    work: Work,
    endpoint: Endpoint,
    last: Attempt | None,
    change: Change,
    *,
    budget: int,
    counted: int,
) -> tuple[PromptBuilder, PromptPlan | None]:
    """There is no plan if the prompt had to lose something, and has nothing left to lose."""
    recipe = Recipe.of(last) if last and change is not Change.OTHER_MODEL else None
    before = cast(PromptPlan, recipe.plan) if recipe and recipe.was_for(endpoint) else None
    if before and before.search and last and last.status == Attempt.Status.SUCCEEDED:
        before = replace(before, search=FileSearch(passed=before.search.shown, is_over=True))
    # The history is to blame, if anything is, so the files come back.
    if before and change in (Change.NO_HISTORY, Change.NO_HISTORY_IF_ANY):
        before = replace(before, search=None)
    builder = PromptBuilder(
        run, work, accepts=endpoint.accepts, budget=before.cuts.budget if before else budget
    )
    plan: PromptPlan | None
    if not (last and before):
        plan = PromptPlan(cuts=builder.within(HistoryCuts(**run.conversation.history_cuts)))
    elif change is Change.SHORTER:
        plan = builder.shorter(before, attempt=counted, fits_fraction=last.fits_fraction)
    elif change is Change.NO_HISTORY:
        plan = builder.without_history(before)
    elif change is Change.NO_HISTORY_IF_ANY:
        plan = builder.without_history(before) or before
    elif change is Change.FEWER_FILES:
        plan = builder.after_refusal(before)
    elif change is Change.MORE_FILES and before.search:
        plan = replace(before, search=before.search.after_passing())
    elif change is Change.NONE or not (
        plan := builder.without_earlier_media(before, for_good=lost_earlier_files_before(run))
    ):
        return builder, before
    # Reasoning is valid only for the model that wrote it, after the very prompt that it followed.
    # Another provider may also refuse calls that lack its own kind of id or signature.
    # Arguments that are replayed must be whole JSON, so only a record can shorten them.
    if plan and (
        change is Change.OTHER_MODEL or work.has_reasoning or work.has_arguments_over(plan.work_cap)
    ):
        plan = replace(plan, retold=work.inferences)
    return builder, plan


def lost_earlier_files_before(run: Run) -> bool:
    """Whether the turn before got its answer only without them. Once may be an outage that happened to end then."""
    earlier = Run.objects.filter(conversation_id=run.conversation_id, number__lt=run.number)
    previous = earlier.order_by("-number").values("pk")[:1]
    return Attempt.objects.filter(
        run__in=previous, status=Attempt.Status.SUCCEEDED, request__recipe__plan__search__is_last_hope=True
    ).exists()


def history_is_suspect(run: Run, cause: str, *, answer_began: bool) -> bool:
    """Whether earlier exchanges may be why the provider refused a request."""
    if cause not in (ErrorReason.CONTENT_FILTERED, Attempt.UNEXPLAINED):
        return False
    earlier = Run.objects.filter(
        conversation_id=run.conversation_id,
        number__gte=run.history_from,
        number__lt=run.number,
        replaced=False,
    )
    latest = earlier.order_by("-number")
    if cause == Attempt.UNEXPLAINED:
        # The message before met such a refusal too, so its text may be what the provider refuses.
        failed = Run.objects.filter(status=RunStatus.FAILED, attempts__error_reason=cause)
        return failed.filter(pk__in=latest.values("pk")[:1]).exists()
    previous = latest.values_list("error_reason", flat=True).first()
    if previous == ErrorReason.CONTENT_FILTERED:
        return True
    # The filter may be seeing the text of these for the first time.
    unfinished = ~Q(status=RunStatus.COMPLETED) & ~Q(error_reason=ErrorReason.CONTENT_FILTERED)
    shortened = Q(attempts__error_reason=ErrorReason.CONTEXT_OVERFLOW)
    return not answer_began and (_has_new_summary(run) or earlier.filter(unfinished | shortened).exists())


def _has_new_summary(run: Run) -> bool:
    summary = latest_summary(run)
    return summary is not None and summary.pk != HistoryCuts(**run.conversation.history_cuts).summary_id


def reason_for_reader(run: Run, cause: str, fits_fraction: float | None) -> str:
    """Of a run that fails. Instructions and tools are never cut, so a shorter message may be no remedy."""
    if cause != ErrorReason.CONTEXT_OVERFLOW:
        return cause if cause in ErrorReason.values else ""
    fixed, asked = run.turn.fixed_size, len(run.question.text)
    room = WINDOW_MARGIN * fits_fraction * (fixed + asked) if fits_fraction else asked
    return ErrorReason.AGENT_TOO_LARGE if fixed > room else cause


def cuts_to_hand_on(
    run: Run, builder: PromptBuilder, plan: PromptPlan, attempt: Attempt, *, counted: int
) -> HistoryCuts:
    """What later turns start from if this attempt succeeds. Not cuts that made room for this turn's own bulk."""
    standing = HistoryCuts(**run.conversation.history_cuts)
    # Its window and its refusals say nothing about the model that the next turn starts with.
    if attempt.is_fallback:
        return standing
    own_bulk = attempt.inference > 1 or (
        counted > 1 and builder.question_size() > builder.history_size(plan.cuts)
    )
    if own_bulk:
        return replace(
            standing, floor=plan.cuts.floor, media_from=plan.cuts.media_from, files_out=plan.cuts.files_out
        )
    return plan.cuts if plan.cuts.last else plan.cuts.lasting()


def keep_cuts(conversation: Conversation, cuts: HistoryCuts) -> None:
    """The caller holds the conversation's lock."""
    standing = HistoryCuts(**conversation.history_cuts)
    if cuts.floor > standing.floor:
        discard_summaries(conversation)
    if cuts != standing:
        conversation.history_cuts = asdict(cuts)
        conversation.save(update_fields=["history_cuts"])
