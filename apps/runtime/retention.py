"""Erasing the private bodies of runs that ended long ago. Usage, outcomes and ids stay."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Case, Q, Value, When
from django.db.models.functions import Now

from apps.native.actions import erase_preview_text
from apps.runtime.models import Attempt, ToolCall, Turn

RUNS_PER_BATCH = 200


@transaction.atomic
def erase_batch() -> int:
    if not settings.FORMATION_RUN_LEDGER_RETENTION_DAYS:
        return 0
    cutoff = Now() - timedelta(days=settings.FORMATION_RUN_LEDGER_RETENTION_DAYS)
    expired = Turn.objects.filter(bodies_erased=False, run__finished_at__lt=cutoff)
    runs = list(expired.order_by("started_at").values_list("pk", flat=True)[:RUNS_PER_BATCH])
    Attempt.objects.filter(run__in=runs).update(
        request=None,
        response=None,
        error_detail="",
        rejection=Case(When(~Q(rejection=""), then=Value("The reply was refused.")), default=Value("")),
    )
    ToolCall.objects.filter(run__in=runs).update(arguments=None, result="")
    erase_preview_text(runs)
    return Turn.objects.filter(pk__in=runs).update(instructions="", tools=[], bodies_erased=True)
