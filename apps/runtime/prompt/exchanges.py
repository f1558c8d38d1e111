"""Reading a conversation's earlier exchanges, as they stood when a run's turn started."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Case, Count, Exists, OuterRef, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce

from apps.connectors.chat.quotes import Thread, thread_text
from apps.conversations.models import Audience, ErrorReason, Message, Run, RunStatus
from apps.runtime.models import RemovedCall, ToolCall
from apps.runtime.prompt.files import Files
from apps.runtime.prompt.wording import FILTERED, CallRecord, inert, paragraphs
from apps.streaming.drafts import failed_draft_text
from formation.database.compiled import Compiled

_EXCHANGES_PER_QUERY = 100

ReadFiles = Callable[[list[dict[str, Any]]], Files]


@dataclass(frozen=True, kw_only=True)
class PastExchange:
    number: int
    question: str
    files: Files
    calls: tuple[CallRecord, ...]
    reply: str
    """What the reader saw, which may be nothing."""
    cut_short: bool


def question_text(run: Run, actor_name: str, text: str, thread: Thread) -> str:
    shared = run.conversation.audience == Audience.SHARED
    return inert(paragraphs(thread_text(thread), f"{actor_name}: {text}" if shared else text))


def newest_first(run: Run, *, since: int, read_files: ReadFiles) -> Iterator[PastExchange]:
    """From the run before this one, back to the one numbered `since`."""
    since, before = max(since, run.history_from, 1), run.number
    while before > since:
        page = _page.all(run.conversation_id, since, before)
        calls = defaultdict(list)
        with_calls = [row["id"] for row in page if row["has_calls"]]
        for call in _calls(run).filter(run__in=with_calls) if with_calls else ():
            calls[call.run_id].append(call)
        for row in page:
            yield _exchange(run, row, calls[row["id"]], read_files)
        before = page[-1]["number"] if len(page) == _EXCHANGES_PER_QUERY else 0


def side_effects_before(run: Run, number: int) -> Counter[tuple[str, str]]:
    """How often each tool that may have side effects had each outcome, in the exchanges before that one."""
    calls = _calls(run).filter(run__number__gte=run.history_from, run__number__lt=number, read_only=False)
    groups = calls.exclude(status=ToolCall.Status.REFUSED).order_by().values("source_id", "tool", "outcome")
    counted: Counter[tuple[str, str]] = Counter()
    for group in groups.annotate(times=Count("pk")):
        counted[_name(run, group["source_id"], group["tool"]), group["outcome"]] += group["times"]
    return counted


def removed_calls(run: Run) -> list[RemovedCall]:
    """The calls with side effects of the exchanges before this one that were edited away."""
    return (
        _removed_between.all(run.conversation_id, run.history_from - 1, run.number) if run.number > 1 else []
    )


@Compiled
def _removed_between(conversation_id: UUID, first: int, before: int) -> QuerySet[RemovedCall]:
    return RemovedCall.objects.filter(
        conversation_id=conversation_id, after_run_number__gte=first, after_run_number__lt=before
    )


@Compiled
def _page(conversation_id: UUID, since: int, before: int) -> QuerySet[Run, Any]:
    reply = Message.objects.filter(run=OuterRef("pk"), kind=Message.Kind.REPLY).values("text")[:1]
    return (
        Run.objects.filter(conversation_id=conversation_id, number__gte=since, number__lt=before)
        .annotate(
            seen=Coalesce(Subquery(reply), failed_draft_text()),
            has_calls=Exists(ToolCall.objects.filter(run=OuterRef("pk"), source__isnull=False)),
        )
        .order_by("-number")
        .values(
            *("id", "number", "status", "error_reason", "seen", "has_calls", "turn__bodies_erased"),
            *("question__actor_id", "question__actor_name", "question__text"),
            *("question__thread", "question__files"),
        )[:_EXCHANGES_PER_QUERY]
    )


def _calls(run: Run) -> QuerySet[Any]:
    """Built-in and made-up tools have no source. A receipt that came during this turn must not change its prompt."""
    outcome = Case(
        When(finished_at__lte=run.turn.started_at, then="status"),
        default=Value(ToolCall.Status.UNKNOWN.value),
    )
    calls = ToolCall.objects.filter(run__conversation_id=run.conversation_id, source__isnull=False)
    return calls.annotate(outcome=outcome)


def _exchange(run: Run, row: dict[str, Any], calls: list[Any], read_files: ReadFiles) -> PastExchange:
    filtered, erased = row["error_reason"] == ErrorReason.CONTENT_FILTERED, bool(row["turn__bodies_erased"])
    # A tool answered for the person who asked, and only the reply was meant for the others.
    in_detail = not (filtered or erased) and row["question__actor_id"] == run.question.actor_id
    asked = question_text(run, row["question__actor_name"], row["question__text"], row["question__thread"])
    return PastExchange(
        number=row["number"],
        question=FILTERED if filtered else asked,
        files=() if filtered else read_files(row["question__files"]),
        calls=tuple(
            CallRecord(
                tool=_name(run, call.source_id, call.tool),
                status=call.outcome,
                arguments=arguments_text(call) if in_detail else None,
                result=inert(call.result) if in_detail and call.outcome == call.status else "",
                erased=erased,
            )
            for call in calls
        ),
        reply="" if filtered else row["seen"] or "",
        cut_short=row["status"] != RunStatus.COMPLETED,
    )


def arguments_text(call: ToolCall) -> str:
    return inert(json.dumps(call.arguments or {}, ensure_ascii=False))


def _name(run: Run, source_id: UUID, tool: str) -> str:
    """The name under which the tool is on offer now, if it is."""
    return run.turn.offered_names.get((str(source_id), tool), tool)
