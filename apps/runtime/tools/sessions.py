"""Closing the sessions that runs had with tool servers, once those runs have ended or been erased."""

import asyncio
import time
from uuid import UUID

from django.db.models import Exists, OuterRef

from apps.conversations.models import UNFINISHED, Run
from apps.tools.models import ToolSession
from apps.tools.turn_sessions import close
from formation.database import in_thread
from formation.loops import next_round_retries

SWEEP_SECONDS = 60
CLOSED_AT_ONCE = 50

_next_sweep = 0.0


async def close_sessions(run_id: UUID) -> None:
    """Those of this run if it has ended, and now and then those of any run that ended without a step."""
    global _next_sweep
    unfinished = Run.objects.filter(pk=OuterRef("run_id"), status__in=UNFINISHED)
    over = ToolSession.objects.filter(~Exists(unfinished)).select_related("source", "credential")
    if time.monotonic() < _next_sweep:
        over = over.filter(run_id=run_id)
    else:
        _next_sweep = time.monotonic() + SWEEP_SECONDS
    with next_round_retries("Closing sessions with tool servers"):
        rows = await in_thread(lambda: list(over.order_by("-pk")[:CLOSED_AT_ONCE]))
        await asyncio.gather(*map(close, rows))
