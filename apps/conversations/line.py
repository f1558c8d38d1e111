"""A conversation's runs are answered one at a time, in order."""

from datetime import timedelta
from uuid import UUID

from django.db import connection
from django.db.models import Exists, F, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Greatest, Now

from apps.conversations.models import UNFINISHED, Run, RunStatus
from formation.database.compiled import Compiled
from formation.errors import Refusal


def first_in_line(conversation_id: UUID) -> UUID | None:
    return _line.first(conversation_id)


@Compiled
def _line(conversation_id: UUID) -> QuerySet[Run, UUID]:
    line = Run.objects.filter(conversation_id=conversation_id, status__in=UNFINISHED)
    return line.order_by("number").values_list("pk", flat=True)


def check_actors_limit(most: int, *, connector_id: UUID, actor_id: str) -> None:
    """Call it last in the transaction that adds a run."""
    # Sends to different conversations share no row to lock. This lock ends with the transaction.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"{connector_id}{actor_id}"])
    theirs = Run.objects.filter(conversation__connector=connector_id, question__actor_id=actor_id)
    if theirs.filter(status__in=UNFINISHED).count() > most:
        message = f"This actor has reached the connection's limit of unanswered messages, which is {most}."
        raise Refusal(429, "too_many_queued", f"{message} Wait for a reply.", retry_after=5)


def awaiting_a_worker() -> QuerySet[Run]:
    return Run.objects.filter(~Exists(_earlier().filter(status__in=UNFINISHED)), status=RunStatus.QUEUED)


def longest_wait(runs: QuerySet[Run]) -> timedelta | None:
    """Of runs that await a worker. The time spent behind the conversation's own earlier runs does not count."""
    freed_at = Subquery(_earlier().order_by("-finished_at").values("finished_at")[:1])
    return runs.aggregate(wait=Max(Now() - Greatest(F("created_at"), freed_at)))["wait"]


def _earlier() -> QuerySet[Run]:
    return Run.objects.filter(conversation=OuterRef("conversation"), number__lt=OuterRef("number"))
