"""Fetching the rest of a chat platform's message. It happens before the turn opens, and never in a webhook."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from apps.connectors.chat.errors import (
    Declined,
    OutcomeUnknown,
    PlatformError,
    Throttled,
    TryLater,
    Unauthorized,
)
from apps.connectors.chat.files import NOT_HANDED_OVER, TURNED_OFF, UNREACHABLE, SentFile, Unusable
from apps.connectors.chat.quotes import Thread, bounded_thread
from apps.connectors.models import Connector
from apps.connectors.platforms import PLATFORMS
from apps.conversations.actions import add_agent_message
from apps.conversations.attachments import settle_download
from apps.conversations.fence import Fence, Fenced, owning
from apps.conversations.files import File, files_of
from apps.conversations.models import Message, Run
from apps.delivery.actions import enqueue
from apps.delivery.models import Delivery
from apps.delivery.wording import unread_notice
from apps.runtime.turn import finish
from formation.database import in_thread

logger = logging.getLogger(__name__)

T = TypeVar("T")

_PAUSES = (0.5, 2)
_LONGEST_PAUSE_SECONDS = 10
_THREAD_SECONDS = 20
_FILES_SECONDS = 120

_UNSEEN = {"image": "My model cannot see images.", "pdf": "My model cannot read PDF files."}


def needs_gathering(question: Message) -> bool:
    """Only a chat platform's message has an address."""
    return "pending" in question.thread or bool(question.address and question.files)


async def gather(fence: Fence) -> None:
    """Safe to repeat. Raises `Fenced` if it ends the run, because the agent has nothing to read."""
    connector, question, previous_key = await in_thread(_load, fence)
    thread = question.thread
    if "pending" in thread:
        thread = await _read_thread(connector, question, previous_key)
    deadline = asyncio.get_running_loop().time() + _FILES_SECONDS
    # One at a time, so that a run holds one file in memory, and a new worker fetches only the rest.
    for position, file in enumerate(files_of(question.files)):
        if file.source:
            data, problem = await _download(connector, SentFile(name=file.name, source=file.source), deadline)
            await in_thread(_settle, fence, position, data, problem)
    if not await in_thread(_conclude, fence, thread):
        raise Fenced


def _load(fence: Fence) -> tuple[Connector, Message, str]:
    with owning(fence) as run:
        question = run.question
        earlier = run.conversation.messages.filter(kind=question.kind, created_at__lt=question.created_at)
        previous_key = earlier.order_by("created_at").values_list("key", flat=True).last()
        return run.conversation.connector, question, previous_key or ""


async def _read_thread(connector: Connector, question: Message, previous_key: str) -> Thread:
    """What came before the previous message is in the history already, or was left behind by a new chat."""
    read = partial(PLATFORMS[connector.kind].earlier_messages, connector, question.address, previous_key)
    try:
        async with asyncio.timeout(_THREAD_SECONDS):
            return bounded_thread(await _patiently(read))
    except (PlatformError, TimeoutError) as error:
        logger.warning("A thread's earlier messages could not be read. %s", error)
        return {"unread": True}


async def _download(connector: Connector, file: SentFile, deadline: float) -> tuple[bytes, str]:
    """The bytes, or else the problem."""
    try:
        async with asyncio.timeout_at(deadline):
            return await _patiently(partial(PLATFORMS[connector.kind].download, connector, file)), ""
    except Unusable as problem:
        return b"", str(problem)
    except (PlatformError, TimeoutError) as error:
        logger.warning("A file could not be downloaded. %s", error)
        return b"", NOT_HANDED_OVER if isinstance(error, Declined) else UNREACHABLE


def _settle(fence: Fence, position: int, data: bytes, problem: str) -> None:
    with owning(fence) as run:
        settle_download(run.question, position, data=data, problem=problem)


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


def _conclude(fence: Fence, thread: Thread) -> bool:
    """Whether there is something to answer."""
    with owning(fence) as run:
        question = run.question
        Message.objects.filter(pk=question.pk).update(thread=thread)
        files, accepts = files_of(question.files), run.agent.model.accepts
        problems = [(file.name, _problem(file)) for file in files if not file.is_readable_by(accepts)]
        readable = bool(question.text or thread.get("messages")) or len(problems) < len(files)
        # Where files are turned off, only the model is told of one that came with a question.
        if not readable or any(problem != TURNED_OFF for _, problem in problems):
            _tell(run, unread_notice(problems, nothing_else=not readable))
        if not readable:
            finish.cancel(run)
        return readable


def _problem(file: File) -> str:
    return file.problem or _UNSEEN[file.kind]


def _tell(run: Run, text: str) -> None:
    if not run.messages.exists():
        notice = add_agent_message(
            run, kind=Message.Kind.PROGRESS, key=str(run.id), text=text, format=Message.Format.MARKDOWN
        )
        enqueue(run, Delivery.Kind.PROGRESS, notice)
