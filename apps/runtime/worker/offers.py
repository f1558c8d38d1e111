"""Taking the runs that `temporal/starter.py` offers, and starting their workflows from here."""

import asyncio
import logging
import secrets
from contextlib import suppress
from typing import Any
from uuid import UUID

import psycopg
from django.conf import settings
from psycopg import sql
from temporalio.client import Client

from apps.runtime.temporal.client import TEMPORAL_UNREACHABLE, start_workflow
from apps.runtime.temporal.starter import listener_prefix
from apps.runtime.worker.slots import StepSlots
from formation.database import fetch
from formation.database.outages import track
from formation.loops import next_round_retries

logger = logging.getLogger(__name__)

RENEW_SECONDS = 1


class OfferTaker:
    def __init__(self, client: Client, slots: StepSlots) -> None:
        self._client = client
        self._slots = slots
        self._name = listener_prefix() + secrets.token_hex(8)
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
