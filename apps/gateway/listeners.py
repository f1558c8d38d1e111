"""Fetching messages from the platforms that cannot reach this server: Socket Mode and long polling."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid4

import pydantic

from apps.connectors.chat.errors import PlatformError, Throttled
from apps.connectors.models import Connector
from apps.connectors.platforms import PLATFORMS
from apps.gateway import leases
from apps.gateway.chat_intake import take_in
from formation.database import Outage, in_thread
from formation.logs import log_ids

logger = logging.getLogger(__name__)

_RENEW_SECONDS = 1
_RECONNECT_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 30


async def run_listeners() -> None:
    """Run until cancelled. A listener starts afresh when its connection's credentials or secret change."""
    holder = uuid4()
    running: dict[tuple[object, ...], asyncio.Task[None]] = {}
    held: dict[tuple[object, ...], Connector] = {}
    renewed = time.monotonic()
    try:
        while True:
            try:
                held = {_identity(one): one for one in await in_thread(leases.hold_leases, holder)}
                renewed = time.monotonic()
            except Exception as error:
                logger.warning("Cannot renew the listeners' leases", exc_info=not isinstance(error, Outage))
                if time.monotonic() - renewed > leases.LEASE_SECONDS:
                    held = {}
            for identity in running.keys() - held.keys():
                running.pop(identity).cancel()
            for identity in held.keys() - running.keys():
                running[identity] = asyncio.create_task(_Listener(holder, held[identity]).run())
            await asyncio.sleep(_RENEW_SECONDS)
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)
        with suppress(Outage):
            await in_thread(leases.release_leases, holder)


def _identity(connector: Connector) -> tuple[object, ...]:
    return connector.pk, connector.secret_version, *sorted(connector.credentials.items())


class _Listener:
    def __init__(self, holder: UUID, connector: Connector) -> None:
        self._holder = holder
        self._connector = connector
        self._failures = 0

    async def run(self) -> None:
        with log_ids(connector_id=self._connector.pk):
            while True:
                try:
                    await self._listen()
                    pause = _RECONNECT_SECONDS
                except Exception as error:
                    pause = await self._failed(error)
                await asyncio.sleep(pause)

    async def _listen(self) -> None:
        if listening := PLATFORMS[self._connector.kind].listening:
            await listening.run(self._connector, self._store, self._working)

    async def _store(self, payload: dict[str, Any]) -> None:
        # Who is allowed, and whether the agent is enabled, may have changed since the listener started.
        current = Connector.objects.live().select_related("agent").filter(pk=self._connector.pk)
        try:
            if connector := await in_thread(current.first):
                await take_in(connector, payload)
        except pydantic.ValidationError:
            # Left unacknowledged, it would come again for ever, ahead of every other message.
            logger.warning("Skipped an event that is not in the platform's documented form")

    async def _working(self) -> None:
        self._failures = 0
        await in_thread(leases.report, self._holder, self._connector.pk, "")

    async def _failed(self, error: Exception) -> float:
        """Say why, and return the seconds to wait."""
        if isinstance(error, PlatformError | Outage):
            reason = str(error) if isinstance(error, PlatformError) else "Postgres was unavailable."
            logger.warning("Not receiving messages. %s", reason)
        else:
            reason = "The worker's log has the details."
            logger.error("Not receiving messages", exc_info=error)
        with suppress(Outage):
            await in_thread(leases.report, self._holder, self._connector.pk, reason)
        self._failures += 1
        backoff = min(2 ** (self._failures - 1), _LONGEST_BACKOFF_SECONDS)
        return error.seconds if isinstance(error, Throttled) else backoff
