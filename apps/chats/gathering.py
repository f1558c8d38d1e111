"""Fetching the rest of a chat platform's message. It happens before the turn opens, and never in a webhook."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import TypeVar

from apps.chats import albums, threads
from apps.connectors.chat.errors import (
    Declined,
    OutcomeUnknown,
    PlatformError,
    Throttled,
    TryLater,
    Unauthorized,
)
from apps.connectors.chat.files import NOT_HANDED_OVER, TURNED_OFF, UNREACHABLE, SentFile, Unusable
from apps.connectors.chat.types import Inbound
from apps.connectors.models import Connector
from apps.connectors.platforms import PLATFORMS
from apps.conversations.attachments import Download, settle_download
from apps.conversations.fence import Fence, Fenced, owning
from apps.conversations.file_types import prepare
from apps.conversations.models import Message, Run
from apps.conversations.parts import Aside, File, as_stored
from apps.delivery.actions import post_progress
from apps.delivery.wording import unread_notice
from formation.database import in_thread
from formation.errors import Refusal

logger = logging.getLogger(__name__)

T = TypeVar("T")

_PAUSES = (0.5, 2)
_LONGEST_PAUSE_SECONDS = 10
_THREAD_SECONDS = 20
_FILES_SECONDS = 120

_UNSEEN = {"image": "My model cannot see images.", "pdf": "It has no text, and my model cannot read scans."}


def pending_in(inbound: Inbound) -> list[str]:
    wanted = {albums.ALBUM: inbound.album_id, threads.THREAD: inbound.joins_thread, "files": inbound.files}
    return [name for name, is_there in wanted.items() if is_there]


async def gather(fence: Fence, *, cancel: Callable[[Run], None]) -> None:
    """Safe to repeat. If the agent has nothing to read, it ends the run with `cancel`, and raises `Fenced`."""
    connector, question, seconds = await in_thread(_load, fence)
    while seconds:
        await asyncio.sleep(seconds)
        connector, question, seconds = await in_thread(_load, fence)
    asides = await _read_thread(connector, question) if threads.THREAD in question.pending else []
    async for place, outcome in downloads_of(connector, question):
        await in_thread(_settle, fence, place, outcome)
    if not await in_thread(_conclude, fence, asides, cancel):
        raise Fenced


async def downloads_of(connector: Connector, message: Message) -> AsyncIterator[tuple[int, Download]]:
    """The place of each file that has yet to be fetched, with what came of it."""
    deadline = asyncio.get_running_loop().time() + _FILES_SECONDS
    # One at a time, so that one file is held in memory, and a new worker fetches only the rest.
    for place, file in enumerate(message.files):
        if file.source:
            yield place, await _download(connector, SentFile(name=file.name, source=file.source), deadline)


def _load(fence: Fence) -> tuple[Connector, Message, float]:
    with owning(fence) as run:
        return run.conversation.connector, run.question, albums.close_when_due(run.question)


async def _read_thread(connector: Connector, question: Message) -> list[Aside]:
    after = await in_thread(threads.previous_key, question)
    read = partial(PLATFORMS[connector.kind].earlier_messages, connector, question.address, after)
    try:
        async with asyncio.timeout(_THREAD_SECONDS):
            return threads.as_asides(await _patiently(read))
    except (PlatformError, TimeoutError) as error:
        logger.warning("A thread's earlier messages could not be read. %s", error)
        return [threads.UNREAD]


async def _download(connector: Connector, file: SentFile, deadline: float) -> Download:
    try:
        async with asyncio.timeout_at(deadline):
            data = await _patiently(partial(PLATFORMS[connector.kind].download, connector, file))
        return data, await prepare(data)
    except (Unusable, Refusal) as problem:
        return str(problem)
    except (PlatformError, TimeoutError) as error:
        logger.warning("A file could not be downloaded. %s", error)
        return NOT_HANDED_OVER if isinstance(error, Declined) else UNREACHABLE


def _settle(fence: Fence, place: int, outcome: Download) -> None:
    with owning(fence) as run:
        settle_download(run.question, place, outcome)


async def _patiently(read: Callable[[], Awaitable[T]]) -> T:
    for pause in _PAUSES:
        try:
            return await read()
        except (TryLater, OutcomeUnknown) as error:
            seconds = error.seconds if isinstance(error, Throttled) else pause
            if isinstance(error, Unauthorized) or seconds > _LONGEST_PAUSE_SECONDS:
                raise
            await asyncio.sleep(seconds)
    return await read()


def _conclude(fence: Fence, asides: list[Aside], cancel: Callable[[Run], None]) -> bool:
    """Whether there is something to answer."""
    with owning(fence) as run:
        question = run.question
        Message.objects.filter(pk=question.pk).update(parts=question.parts + as_stored(asides), pending=[])
        files, accepts = question.files, run.agent.model.accepts
        problems = [(file.name, _problem(file)) for file in files if not file.is_readable_by(accepts)]
        readable = bool(question.text) or any(aside.quotes for aside in asides) or len(problems) < len(files)
        # Where files are turned off, only the model is told of one that came with a question.
        if not readable or any(problem != TURNED_OFF for _, problem in problems):
            post_progress(run, key=str(run.id), text=unread_notice(problems, nothing_else=not readable))
        if not readable:
            cancel(run)
        return readable


def _problem(file: File) -> str:
    return file.problem or _UNSEEN[file.kind]
