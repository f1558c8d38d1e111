"""Work that must go on when whoever waits for it is cancelled."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import Any, TypeVar

from formation.database import Outage

logger = logging.getLogger(__name__)

T = TypeVar("T")

# The event loop holds its tasks only weakly.
_unattended: set[asyncio.Future[Any]] = set()


async def shielded(work: Awaitable[T]) -> T:
    """Like `asyncio.shield`, which reports an outage after the caller has left as an unhandled exception."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        _unattended.add(task)
        task.add_done_callback(_report)
        raise
    return task.result()


def _report(task: asyncio.Future[Any]) -> None:
    _unattended.discard(task)
    error = None if task.cancelled() else task.exception()
    if isinstance(error, Outage):
        logger.warning("Postgres is unavailable, so the last write of a stopped step was given up")
    elif error:
        logger.error("The last work of a stopped step failed", exc_info=error)
