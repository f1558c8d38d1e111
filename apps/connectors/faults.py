"""Remembering why a connection's requests were refused.

Anyone can send a request that is refused. So a connection has one row for each code, and a process writes it at
most once in PAUSE_SECONDS, however many arrive.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from uuid import UUID

import psycopg

from apps.connectors.models import Fault
from formation.database import Outage, fetch
from formation.errors import Refusal
from formation.text import storable

PAUSE_SECONDS = 5

_NOTE = """
    INSERT INTO connectors_fault (connector_id, code, message, last_at) VALUES (%s, %s, left(%s, 300), now())
    ON CONFLICT (connector_id, code) DO UPDATE SET message = excluded.message, last_at = excluded.last_at
    RETURNING id
"""
_quiet_until: dict[tuple[UUID, str], float] = {}


class RoutineRefusal(Refusal):
    """It calls for no operator, although others with its code do."""


async def note_refusal(connector_id: UUID, refusal: Refusal) -> None:
    """Only for a connection that exists, or made-up ids could fill the memory."""
    key = (connector_id, refusal.code)
    if refusal.code not in Fault.Code.values or time.monotonic() < _quiet_until.get(key, 0):
        return
    _quiet_until[key] = time.monotonic() + PAUSE_SECONDS
    # The sender is owed its refusal, whatever becomes of the note.
    with suppress(Outage, psycopg.Error, TimeoutError):
        async with asyncio.timeout(1):
            await fetch(_NOTE, [*key, storable(refusal.message)])


@asynccontextmanager
async def noting_refusals(connector_id: UUID) -> AsyncIterator[None]:
    try:
        yield
    except RoutineRefusal:
        raise
    except Refusal as refusal:
        await note_refusal(connector_id, refusal)
        raise
