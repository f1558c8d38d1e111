"""Downloading the files that no run will, such as those sent during a pause, so that staff can open them.

It starts as a message arrives, since a platform's link may expire. If that process dies, opening the conversation's
page starts it again.
"""

import asyncio
import contextvars
import logging
from contextlib import suppress
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist

from apps.chats.gathering import downloads_of
from apps.conversations.attachments import Download, settle_download
from apps.conversations.locking import locked
from apps.conversations.models import UNFINISHED, Message
from formation.database import Outage, in_thread

logger = logging.getLogger(__name__)

# Each holds a file in memory.
_at_once = asyncio.Semaphore(4)
_under_way: dict[int, asyncio.Task[None]] = {}


async def start_downloads(conversation_id: UUID) -> None:
    """Returns without waiting for them. Safe to repeat."""
    for message in await in_thread(_with_files_to_fetch, conversation_id):
        if message.pk not in _under_way:
            _under_way[message.pk] = asyncio.create_task(_fetch(message), context=contextvars.Context())


def _with_files_to_fetch(conversation_id: UUID) -> list[Message]:
    messages = Message.objects.filter(conversation=conversation_id, conversation__connector__removed_at=None)
    waiting = messages.exclude(parts=[]).filter(parts__contains=[{"source": {}}])
    return list(
        waiting.exclude(answering_run__status__in=UNFINISHED).select_related("conversation__connector")
    )


async def _fetch(message: Message) -> None:
    try:
        async with _at_once:
            async for place, outcome in downloads_of(message.conversation.connector, message):
                await in_thread(_settle, message, place, outcome)
    except Outage:
        logger.warning("A file could not be stored, as Postgres is unavailable.")
    finally:
        del _under_way[message.pk]


def _settle(message: Message, place: int, outcome: Download) -> None:
    with suppress(ObjectDoesNotExist), locked(message.conversation_id):
        settle_download(message, place, outcome)
