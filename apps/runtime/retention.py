"""Erasing the private bodies of runs that ended long ago, and unsent uploads. Usage, outcomes and ids stay."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.db.models.functions import Now

from apps.conversations.attachments import delete_stale_uploads
from apps.conversations.erased import forget_erased
from apps.conversations.locking import locked
from apps.conversations.models import Conversation, Input
from apps.native.actions import erase_preview_text
from apps.runtime.models import AppContext, Attempt, ToolCall, ToolList, Turn, erase_bodies
from apps.tools.credentials import delete_useless

RUNS_PER_BATCH = 200


def erase_batch() -> int:
    """Zero once nothing is left to erase."""
    return delete_stale_uploads() + forget_erased() + delete_useless() + _erase_bodies()


def _erase_bodies() -> int:
    if not settings.FORMATION_RUN_LEDGER_RETENTION_DAYS:
        return 0
    cutoff = Now() - timedelta(days=settings.FORMATION_RUN_LEDGER_RETENTION_DAYS)
    expired = Turn.objects.filter(bodies_erased=False, run__finished_at__lt=cutoff)
    runs = list(expired.order_by("started_at").values_list("pk", flat=True)[:RUNS_PER_BATCH])
    _erase_inputs(runs)
    # A day more, as a list's last use is known only by its day.
    unused = ~Exists(Turn.objects.filter(tool_list=OuterRef("pk")))
    ToolList.objects.filter(unused, used_on__lt=cutoff - timedelta(days=1)).delete()
    # By themselves, because a run that never started has a context and no turn.
    contexts = AppContext.objects.filter(created_at__lt=cutoff, run__finished_at__lt=cutoff)
    deleted, _ = AppContext.objects.filter(pk__in=contexts.values("pk")[:RUNS_PER_BATCH]).delete()
    return _erase_ledgers(runs) or deleted


def _erase_inputs(runs: list[UUID]) -> None:
    """Each may be a write to a feed, and so takes its conversation's lock."""
    for asked in Input.objects.filter(run__in=runs):
        if "arguments" in asked.request:
            asked.request["arguments"] = {} if asked.is_for_reader else None
        if asked.answer:
            asked.response = {"error": ""} if "error" in asked.answer else {"value": None}
        with suppress(Conversation.DoesNotExist), locked(asked.conversation_id):
            Input.objects.filter(pk=asked.pk).update(request=asked.request, response=asked.response)


@transaction.atomic
def _erase_ledgers(runs: list[UUID]) -> int:
    erase_bodies(Attempt.objects.filter(run__in=runs))
    ToolCall.objects.filter(run__in=runs).update(arguments=None, result="", links=[])
    erase_preview_text(runs)
    return Turn.objects.filter(pk__in=runs).update(instructions="", tool_list=None, bodies_erased=True)
