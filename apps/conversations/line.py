"""A conversation's runs are answered one at a time, in order."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, F, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Greatest, Now

from apps.conversations.models import UNFINISHED, Run, RunStatus


def first_in_line(conversation_id: UUID) -> UUID | None:
    line = Run.objects.filter(conversation_id=conversation_id, status__in=UNFINISHED)
    return line.order_by("number").values_list("pk", flat=True).first()


def awaiting_a_worker() -> QuerySet[Run]:
    return Run.objects.filter(~Exists(_earlier().filter(status__in=UNFINISHED)), status=RunStatus.QUEUED)


def longest_wait(runs: QuerySet[Run]) -> timedelta | None:
    """Of runs that await a worker. The time spent behind the conversation's own earlier runs does not count."""
    freed_at = Subquery(_earlier().order_by("-finished_at").values("finished_at")[:1])
    return runs.aggregate(wait=Max(Now() - Greatest(F("created_at"), freed_at)))["wait"]


def _earlier() -> QuerySet[Run]:
    return Run.objects.filter(conversation=OuterRef("conversation"), number__lt=OuterRef("number"))
