"""Taking the runs that `temporal/starter.py` offers."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any
from uuid import UUID

import psycopg
from django.conf import settings
from psycopg import sql

from apps.runtime.temporal.starter import listener_prefix
from apps.runtime.worker.ahead import RunsAhead
from apps.runtime.worker.slots import StepSlots
from formation.database import fetch
from formation.database.outages import track
from formation.loops import next_round_retries

RENEW_SECONDS = 1


class OfferTaker:
    def __init__(self, slots: StepSlots, ahead: RunsAhead) -> None:
        self._slots = slots
        self._ahead = ahead
        self._name = listener_prefix() + secrets.token_hex(8)

    async def run(self) -> None:
        while settings.FORMATION_LISTEN_DATABASE_URL:
            with next_round_retries("Taking offers of runs"), suppress(psycopg.Error):
                await self._take_offers()
            await asyncio.sleep(RENEW_SECONDS)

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
                        run_id, sender = notice.payload.split()
                        self._ahead.take(UUID(run_id), sender)
                name = self._name if hears and self._slots.has_room else ""
                await listener.execute("SELECT set_config('application_name', %s, false)", [name])
