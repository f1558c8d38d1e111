"""Fetching the rest of a chat platform's message. It happens before the turn opens, and never in a webhook."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from apps.connectors.chat.errors import OutcomeUnknown, PlatformError, Throttled, TryLater, Unauthorized
from apps.connectors.chat.quotes import Thread, bounded_thread
from apps.connectors.models import Connector
from apps.connectors.platforms import PLATFORMS
from apps.conversations.actions import add_agent_message
from apps.conversations.fence import Fence, Fenced, owning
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


def needs_gathering(question: Message) -> bool:
    return "pending" in question.thread


async def gather(fence: Fence) -> None:
    """Safe to repeat. Raises `Fenced` if it ends the run, because the agent has nothing to read."""
    connector, question, previous_key = await in_thread(_load, fence)
    thread = question.thread
    if "pending" in thread:
        thread = await _read_thread(connector, question, previous_key)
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
        readable = bool(question.text or thread.get("messages"))
        if not readable:
            _tell(run, unread_notice([], nothing_else=True))
            finish.cancel(run)
        return readable


def _tell(run: Run, text: str) -> None:
    if not run.messages.exists():
        notice = add_agent_message(
            run, kind=Message.Kind.PROGRESS, key=str(run.id), text=text, format=Message.Format.MARKDOWN
        )
        enqueue(run, Delivery.Kind.PROGRESS, notice)
