"""The writes to the roll-ups that no trigger makes."""

import asyncio
from contextlib import suppress
from uuid import UUID

from django.db import IntegrityError
from django.utils import timezone

from apps.usage.models import DailyUsage
from formation.database import fetch
from formation.loops import next_round_retries

FOLD_SECONDS = 30


def forget_actor(*, connector_id: UUID, actor_id: str) -> None:
    """Keep the actor's usage without their id. Delete their runs first, or those could add more."""
    theirs = DailyUsage.objects.filter(connector_id=connector_id, actor_id=actor_id)
    # An update that waited for a fold does not see the row that the fold wrote.
    while actor_id and theirs.exists():
        theirs.update(actor_id="", folded=False)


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
            await fetch("SELECT usage_fold_v1()")
