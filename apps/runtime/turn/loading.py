"""A step's transactions. Each takes the lock, and reads in two statements all that a plain turn needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Now

from apps.conversations.fence import Fence, Fenced
from apps.conversations.models import ACTIVE, UNFINISHED, Conversation, Message, Run, disclosable
from apps.runtime.models import AppContext
from apps.tools.models import ToolSource
from formation.database.compiled import Compiled

LoadedRun = Any
"""A `Run` with its question, turn, connection, agent and model, and the annotations in `_run`."""


@contextmanager
def locked_run(run_id: UUID) -> Iterator[LoadedRun]:
    """It wakes no reader. Raises `Fenced` if the run was erased."""
    with transaction.atomic():
        try:
            conversation, run = _lock.get(run_id), _run.get(run_id)
        except (Conversation.DoesNotExist, Run.DoesNotExist):
            raise Fenced from None
        run.conversation, run.agent = conversation, conversation.connector.agent
        yield run


@contextmanager
def owned_run(fence: Fence) -> Iterator[LoadedRun]:
    with locked_run(fence.run_id) as run:
        if run.generation != fence.generation or run.status not in ACTIVE:
            raise Fenced
        yield run


@Compiled
def _lock(run_id: UUID) -> QuerySet[Conversation]:
    # The lock does not guard settings, so they need no later statement.
    conversations = Conversation.objects.select_related("connector__agent__model")
    its_own = Subquery(Run.objects.filter(pk=run_id).values("conversation"))
    return conversations.select_for_update(no_key=True, of=["self"]).filter(pk=its_own)


@Compiled
def _run(run_id: UUID) -> QuerySet[Any]:
    line = Run.objects.filter(conversation=OuterRef("conversation"), status__in=UNFINISHED)
    runs: QuerySet[Any] = Run.objects.all()
    return (
        runs.filter(pk=run_id)
        .select_related("question", "turn")
        .annotate(
            now=Now(),
            disclosable=disclosable("conversation_id"),
            is_behind=Exists(line.filter(number__lt=OuterRef("number"))),
            is_followed=Exists(line.filter(number__gt=OuterRef("number"))),
            hands_over=Exists(Message.objects.filter(run=OuterRef("pk"), kind=Message.Kind.HANDOVER)),
            has_sources=Exists(ToolSource.objects.filter(agent=OuterRef("agent"))),
            context=Subquery(AppContext.objects.filter(run=OuterRef("pk")).values("value")),
        )
    )
