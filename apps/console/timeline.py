"""Everything that a run did, in order, with where each step lies in the run's time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from apps.conversations.models import Message, Run
from apps.runtime.models import Attempt


@dataclass
class TimelineEntry:
    kind: str
    """Names the template that shows `subject`."""
    subject: Any
    start: datetime
    end: datetime | None
    """None while it goes on."""
    offset: timedelta = timedelta()
    # Its bar, in per cent of the whole.
    x: float = 0
    width: float = 0

    @property
    def took(self) -> timedelta | None:
        return self.end - self.start if self.end else None

    @property
    def template(self) -> str:
        return f"console/steps/{self.kind}.html"


def timeline_of(run: Run) -> list[TimelineEntry]:
    steps = sorted(_steps(run), key=lambda step: step.start)
    if not steps:
        return steps
    now = timezone.now()
    whole = max(step.end or now for step in steps) - run.created_at or timedelta(seconds=1)
    for step in steps:
        step.offset = step.start - run.created_at
        step.x = min(100 * step.offset / whole, 99)
        step.width = max(100 * ((step.end or now) - step.start) / whole, 1)
    return steps


def _steps(run: Run) -> Iterator[TimelineEntry]:
    for attempt in run.attempts.defer("request"):
        # A summary is written after its run has ended.
        latest = attempt.retry_at if attempt.purpose == Attempt.Purpose.SUMMARY else run.finished_at
        yield TimelineEntry("attempt", attempt, attempt.started_at, attempt.finished_at or latest)
    for asked in run.inputs.select_related("decided_by"):
        yield TimelineEntry("input", asked, asked.created_at, asked.decided_at or run.finished_at)
    for call in run.tool_calls.select_related("source"):
        if started := call.started_at or call.finished_at:
            yield TimelineEntry("tool_call", call, started, call.finished_at or run.finished_at)
    on_the_way = [Message.Kind.PROGRESS, Message.Kind.CARD, Message.Kind.HANDOVER]
    for said in run.messages.filter(kind__in=on_the_way, removed=False):
        yield TimelineEntry(said.kind, said, said.created_at, said.created_at)
    for preview in run.previews.defer("text", "reserved_text"):
        yield TimelineEntry("preview", preview, preview.created_at, preview.updated_at)
    for delivery in run.deliveries.prefetch_related("parts"):
        yield TimelineEntry("delivery", delivery, delivery.created_at, delivery.finished_at)
