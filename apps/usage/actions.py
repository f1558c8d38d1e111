"""The writes to the roll-ups that no trigger makes."""

import asyncio
from contextlib import suppress
from uuid import UUID

from django.db import IntegrityError, transaction
from django.utils import timezone

from apps.usage.budget import charge
from apps.usage.models import BudgetCharge, DailyUsage
from formation.database import fetch, in_thread
from formation.loops import next_round_retries

FOLD_SECONDS = 30


def forget_actor(*, connector_id: UUID, actor_id: str) -> None:
    """Keep the actor's usage without their id. Delete their runs first, or those could add more."""
    theirs = DailyUsage.objects.filter(connector_id=connector_id, actor_id=actor_id)
    # A statement that waited for a fold does not see the row that the fold wrote.
    while actor_id and theirs.exists():
        with transaction.atomic():
            rows = list(theirs.select_for_update().order_by("pk"))
            today = timezone.now().date()
            tokens = sum(row.input_tokens + row.output_tokens for row in rows if row.day == today)
            charge(connector_id=connector_id, actor_id=actor_id, tokens=tokens)
            theirs.filter(pk__in=[row.pk for row in rows]).update(actor_id="", folded=False)


def drop_past_charges() -> None:
    BudgetCharge.objects.filter(day__lt=timezone.now().date()).delete()


def count_erased(
    *, agent_id: UUID, connector_id: UUID, model: str, input_tokens: int, output_tokens: int
) -> None:
    """For usage that arrives once its run is erased. It names no actor, who may have been erased too."""
    # The agent may be gone as well.
    with suppress(IntegrityError):
        DailyUsage.objects.create(
            agent_id=agent_id,
            day=timezone.now().date(),
            connector_id=connector_id,
            model=model,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
        )


async def keep_folding() -> None:
    while True:
        await asyncio.sleep(FOLD_SECONDS)
        with next_round_retries("Folding usage"):
            await fetch("SELECT usage_fold()")
            await in_thread(drop_past_charges)
