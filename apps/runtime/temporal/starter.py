"""Starting a run from the worker that will answer it, which lets Temporal skip both of its queues.

A worker with room says so in the name of a LISTEN connection, and the run is offered to one such worker. With none,
it is started in the ordinary way. An offer is a hint: the sweeper starts a run whose offer was lost.
"""

import asyncio
import hashlib
import logging
import secrets
from contextlib import suppress
from typing import Any
from uuid import UUID

import psycopg
from django.conf import settings
from django.db import Error, connection
from psycopg import sql
from temporalio.client import Client

from apps.runtime.temporal.client import TEMPORAL_UNREACHABLE, fairness_key, queue_turn, start_workflow
from apps.runtime.temporal.slots import StepSlots
from formation.database import fetch
from formation.database.outages import track
from formation.loops import next_round_retries

logger = logging.getLogger(__name__)

RENEW_SECONDS = 1
# The name of a frozen worker stays, but its time does not move.
_OFFER = """
    SELECT pg_notify(application_name, %s) FROM (
        SELECT application_name FROM pg_stat_get_activity(NULL)
        WHERE starts_with(application_name, %s) AND state_change > clock_timestamp() - interval '2 seconds'
            AND datid = (SELECT oid FROM pg_database WHERE datname = current_database())
        ORDER BY random() LIMIT 1
    ) chosen
"""


def start_turn(run_id: UUID, *, connector_id: UUID, actor_id: str) -> None:
    """Call it once the run is committed. It does not wait for Temporal, and never raises."""
    sender = fairness_key(connector_id, actor_id)
    if settings.FORMATION_LISTEN_DATABASE_URL:
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute(_OFFER, [f"{run_id} {sender}", _name_prefix()])
            if cursor.rowcount:
                return
    queue_turn(run_id, sender=sender)


def _name_prefix() -> str:
    return f"formation_room_{hashlib.blake2s(settings.FORMATION_TASK_QUEUE.encode(), digest_size=4).hexdigest()}_"


class Starter:
    def __init__(self, client: Client, slots: StepSlots) -> None:
        self._client = client
        self._slots = slots
        self._name = _name_prefix() + secrets.token_hex(8)
        self._starting: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """When cancelled, it finishes the starts that it has begun."""
        try:
            while settings.FORMATION_LISTEN_DATABASE_URL:
                with next_round_retries("Taking offers of runs"), suppress(psycopg.Error):
                    await self._take_offers()
                await asyncio.sleep(RENEW_SECONDS)
        finally:
            await asyncio.gather(*self._starting)

    async def _take_offers(self) -> None:
        url = settings.FORMATION_LISTEN_DATABASE_URL
        options: dict[str, Any] = settings.FORMATION_CONNECTION_OPTIONS
        async with await psycopg.AsyncConnection.connect(url, autocommit=True, **options) as listener:
            track(listener)
            await listener.execute(sql.SQL("LISTEN {}").format(sql.Identifier(self._name)))
            while True:
                # A transaction pool takes LISTEN and then delivers nothing, so the worker first tries it.
                await fetch("SELECT pg_notify(%s, '')", [self._name])
                hears = False
                async for notice in listener.notifies(timeout=RENEW_SECONDS):
                    hears = True
                    if notice.payload:
                        task = asyncio.create_task(self._start(*notice.payload.split()))
                        self._starting.add(task)
                        task.add_done_callback(self._starting.discard)
                name = self._name if hears and self._slots.has_room else ""
                await listener.execute("SELECT set_config('application_name', %s, false)", [name])

    async def _start(self, run_id: str, sender: str) -> None:
        try:
            await start_workflow(
                self._client, run_id=UUID(run_id), sender=sender, eagerly=self._slots.has_room
            )
        except TEMPORAL_UNREACHABLE as error:
            logger.info("Temporal did not start a run (%s). The sweeper will repeat it", type(error).__name__)
