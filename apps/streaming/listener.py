"""The one LISTEN connection of a web process."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import psycopg
from django.conf import settings
from psycopg import sql

from apps.conversations.hints import CHANNEL
from formation.metrics import HINTS_CONNECTED

logger = logging.getLogger(__name__)

RECONNECT_SECONDS = 1


async def listen(on_hint: Callable[[str], None]) -> None:
    warned = False
    while url := settings.FORMATION_LISTEN_DATABASE_URL:
        try:
            options: dict[str, Any] = settings.FORMATION_CONNECTION_OPTIONS
            async with await psycopg.AsyncConnection.connect(url, autocommit=True, **options) as connection:
                await connection.execute(sql.SQL("LISTEN {}").format(sql.Identifier(CHANNEL)))
                HINTS_CONNECTED.set(1)
                warned = False
                async for notice in connection.notifies():
                    for topic in notice.payload.split():
                        on_hint(topic)
        except psycopg.Error:
            HINTS_CONNECTED.set(0)
            if not warned:
                logger.warning("The connection for hints is down, so readers rely on the poll")
            warned = True
        await asyncio.sleep(RECONNECT_SECONDS)
