"""A step's transactions. Each takes the lock, and reads in one statement all that a plain turn needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Now
from psycopg import sql

from apps.conversations.fence import Fence, Fenced
from apps.conversations.models import ACTIVE, UNFINISHED, Message, Run, disclosable
from apps.definitions.models import latest_number
from apps.runtime.models import AppContext, ToolCall
from apps.tools.models import ToolSource
from formation.database.compiled import Compiled

LoadedRun = Any
"""A `Run` with its question, turn, connection, agent and model, and the annotations in `_run`."""

_LOCK = sql.SQL(
    "SELECT FROM conversations_conversation WHERE id = (SELECT conversation_id FROM conversations_run WHERE id = {}) "
    "FOR NO KEY UPDATE"
)


@contextmanager
def locked_run(run_id: UUID) -> Iterator[LoadedRun]:
    """It wakes no reader. Raises `Fenced` if the run was erased."""
    database: Any = connection
    with database.transaction_opening_with(_LOCK.format(run_id)):
        yield unlocked_run(run_id)


def unlocked_run(run_id: UUID) -> LoadedRun:
    try:
        run = _run.get(run_id)
    except Run.DoesNotExist:
        raise Fenced from None
    run.agent = run.conversation.connector.agent
    return run


@contextmanager
def owned_run(fence: Fence) -> Iterator[LoadedRun]:
    with locked_run(fence.run_id) as run:
        if run.generation != fence.generation or run.status not in ACTIVE:
            raise Fenced
        yield run


@Compiled
def _run(run_id: UUID) -> QuerySet[Any]:
    line = Run.objects.filter(conversation=OuterRef("conversation"), status__in=UNFINISHED)
    runs: QuerySet[Any] = Run.objects.all()
    return (
        runs.filter(pk=run_id)
        .select_related("question", "turn", "conversation__connector__agent__model")
        .annotate(
            now=Now(),
            disclosable=disclosable("conversation_id"),
            is_behind=Exists(line.filter(number__lt=OuterRef("number"))),
            is_followed=Exists(line.filter(number__gt=OuterRef("number"))),
            hands_over=Exists(Message.objects.filter(run=OuterRef("pk"), kind=Message.Kind.HANDOVER)),
            revision=Subquery(latest_number(OuterRef("agent"))),
            has_sources=Exists(ToolSource.objects.filter(agent=OuterRef("agent"))),
            has_links=Exists(ToolCall.objects.filter(~Q(links=[]), run=OuterRef("pk"))),
            has_client_tools=Exists(AppContext.objects.filter(~Q(client_tools=[]), run=OuterRef("pk"))),
            context=Subquery(AppContext.objects.filter(run=OuterRef("pk")).values("value")),
        )
    )
