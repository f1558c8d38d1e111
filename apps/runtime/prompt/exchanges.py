"""Reading a conversation's transcript, as it stood when a run's turn started."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import Case, Count, Value, When

from apps.connectors.chat.quotes import Quote
from apps.conversations.models import Audience, ErrorReason, Message, Run
from apps.conversations.parts import Aside, File, parts_of
from apps.runtime.models import SIDE_EFFECTS, ToolCall
from apps.runtime.prompt.files import Files
from apps.runtime.prompt.wording import (
    FILTERED,
    REMOVED,
    CallRecord,
    from_a_colleague,
    from_the_app,
    inert,
    paragraphs,
)

ReadFiles = Callable[[list[File]], Files]


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """A message, and what came of it."""

    position: int
    sent_at: datetime
    question: str
    files: Files
    calls: tuple[CallRecord, ...]
    reply: str
    """What the reader saw, which may be nothing."""
    cut_short: bool
    was_asked: bool
    """A run was to answer it. One that was posted, edited away or sent during a pause is owed no reply."""


def question_text(run: Run, role: str, actor_name: str, text: str, parts: list[dict[str, Any]]) -> str:
    if role == Message.Role.APP:
        return from_the_app(text)
    if role == Message.Role.STAFF:
        return from_a_colleague(actor_name, text)
    shared = run.conversation.audience == Audience.SHARED
    return paragraphs(*_asides(parts), inert(f"{actor_name}: {text}" if shared else text))


def _asides(parts: list[dict[str, Any]]) -> Iterator[str]:
    for aside in parts_of(Aside, parts):
        quoted = paragraphs(*(inert(Quote(**quote).marked()) for quote in aside.quotes))
        yield f"{aside.heading}\n{quoted}".rstrip("\n")


def newest_first(
    run: Run, *, since: int, before: int, room: int, cut_before: int, result_cap: int, read_files: ReadFiles
) -> Iterator[Exchange]:
    """Those from position `since` up to `before`, read `room` characters at a time.

    The results before `cut_before` are read only as far as `result_cap` can show them.
    """
    since = max(since, run.history_from, 1)
    while before > since:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT * FROM history_page(%s, %s, %s, %s, %s, %s, %s)",
                [run.conversation_id, since, before, run.turn.started_at, room, cut_before, result_cap],
            )
            page = [row for (row,) in cursor]
        for row in page:
            if not row["removed"] or row["calls"] or row["parts"]:
                yield _exchange(run, row, read_files)
        before = page[-1]["position"] if page else since


def side_effects_before(run: Run, position: int) -> Counter[tuple[str, str]]:
    """How often each tool that may have side effects had each outcome, in the exchanges before that one."""
    calls = ToolCall.objects.filter(
        SIDE_EFFECTS,
        run__conversation_id=run.conversation_id,
        run__number__gte=run.history_from,
        run__number__lt=position,
    )
    # A receipt that came during this turn must not change its prompt.
    outcome = Case(
        When(finished_at__lte=run.turn.started_at, then="status"),
        default=Value(ToolCall.Status.UNKNOWN.value),
    )
    counted: Counter[tuple[str, str]] = Counter()
    for group in calls.order_by().values("source_id", "tool", outcome=outcome).annotate(times=Count("pk")):
        counted[_name(run, group), group["outcome"]] += group["times"]
    return counted


def _exchange(run: Run, row: dict[str, Any], read_files: ReadFiles) -> Exchange:
    filtered, erased = row["error_reason"] == ErrorReason.CONTENT_FILTERED, bool(row["erased"])
    # A tool answered for the person who asked, and only the reply was meant for the others.
    in_detail = not (filtered or erased) and row["actor_id"] == run.question.actor_id
    reply = "" if filtered else row["reply"] or ""
    if row["removed"]:
        question = paragraphs(REMOVED, *_asides(row["parts"]))
    elif row["role"] == Message.Role.AGENT:
        question, reply = "", row["text"]
    elif filtered:
        question = FILTERED
    else:
        question = question_text(run, row["role"], row["actor_name"], row["text"], row["parts"])
    return Exchange(
        position=row["position"],
        sent_at=datetime.fromisoformat(row["created_at"]),
        question=question,
        files=() if filtered else read_files(parts_of(File, row["parts"])),
        calls=tuple(
            CallRecord(
                tool=_name(run, call),
                status=call["status"],
                arguments=inert(json.dumps(call["arguments"] or {}, ensure_ascii=False))
                if in_detail
                else None,
                result=inert(call["result"]) if in_detail else "",
                length=call["length"],
                erased=erased,
            )
            for call in row["calls"] or ()
        ),
        reply=reply,
        cut_short=bool(row["cut_short"]),
        was_asked=row["was_asked"],
    )


def _name(run: Run, call: Any) -> str:
    """The name under which the tool is on offer now, if it is."""
    return run.turn.offered_names.get((str(call["source_id"]), call["tool"]), call["tool"])
