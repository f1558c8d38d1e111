"""The same client for code that cannot await. Its calls run on one background event loop per process."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from datetime import datetime
from functools import cache
from typing import Any, Generic, Self, TypeVar

from .client import ClientScope, ConversationPage, Formation
from .conversation import (
    NO_VALUE,
    ClientTool,
    Conversation,
    IfBusy,
    Posted,
    PostedMessage,
    Rating,
    Sent,
    SentRole,
    Stopped,
)
from .feed import Snapshot
from .lifecycle import Outcome, Stream
from .link import Id
from .state import Answer, Event, Input, State

T = TypeVar("T")

_starting = threading.RLock()


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """One per process id, because threads do not survive a fork."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="formation-client", daemon=True).start()
    return loop


def submit(work: Awaitable[T]) -> Future[T]:
    async def run() -> T:
        return await work

    with _starting:
        loop = _loop(os.getpid())
    # Wrapped and then cancelled before its start, a coroutine would warn that it was never awaited.
    return asyncio.run_coroutine_threadsafe(work if asyncio.iscoroutine(work) else run(), loop)


def wait(work: Awaitable[T]) -> T:
    future = submit(work)
    try:
        return future.result()
    finally:
        future.cancel()  # Ctrl-C must not leave the work running.


class _Closing:
    _inner: Stream[Any] | ClientScope

    def close(self) -> None:
        """Safe from any thread. A reader that is waiting gets `Cancelled`."""
        wait(self._inner.aclose())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


class BlockingStream(_Closing, Generic[T]):
    _inner: Stream[T]

    def __init__(self, stream: Stream[T]) -> None:
        self._inner = stream

    def __iter__(self) -> Iterator[Outcome[T]]:
        aiter(self._inner)  # Claims the one iteration.
        return self._iterate()

    def _iterate(self) -> Iterator[Outcome[T]]:
        try:
            while outcome := next(self, None):
                yield outcome
        finally:
            # Not awaited: the garbage collector can run this on the loop's own thread, or at exit.
            submit(self._inner.aclose())

    def __next__(self) -> Outcome[T]:
        outcome = wait(anext(self._inner, None))
        if outcome is None:
            raise StopIteration
        return outcome


class BlockingConversation:
    """See `Conversation` for what each call does."""

    def __init__(self, conversation: Conversation) -> None:
        self.asynchronous = conversation

    def send(
        self,
        text: str,
        *,
        message_id: Id | None = None,
        context: Mapping[str, Any] | None = None,
        replaces: Id | None = None,
        if_busy: IfBusy | None = None,
        attachments: Sequence[str] = (),
        role: SentRole | None = None,
        client_tools: Sequence[ClientTool] | None = None,
    ) -> Sent:
        return wait(
            self.asynchronous.send(
                text,
                message_id=message_id,
                context=context,
                replaces=replaces,
                if_busy=if_busy,
                attachments=attachments,
                role=role,
                client_tools=client_tools,
            )
        )

    def post(self, messages: Iterable[PostedMessage]) -> Posted:
        # Read on this thread, as a generator over a Django queryset may not run on an event loop.
        return wait(self.asynchronous.post(list(messages)))

    def pause(self) -> None:
        wait(self.asynchronous.pause())

    def resume(self) -> None:
        wait(self.asynchronous.resume())

    def upload(self, data: bytes, *, name: str, media_type: str | None = None) -> str:
        return wait(self.asynchronous.upload(data, name=name, media_type=media_type))

    def read_file(self, attachment_id: str) -> bytes:
        return wait(self.asynchronous.read_file(attachment_id))

    def respond(
        self, input_id: str, *, approved: bool | None = None, value: Any = NO_VALUE, error: str | None = None
    ) -> Input:
        return wait(self.asynchronous.respond(input_id, approved=approved, value=value, error=error))

    def rate(self, message_id: str, rating: Rating | None, *, comment: str | None = None) -> None:
        wait(self.asynchronous.rate(message_id, rating, comment=comment))

    def rename(self, title: str) -> None:
        wait(self.asynchronous.rename(title))

    def erase(self) -> None:
        wait(self.asynchronous.erase())

    def snapshot(self, *, limit: int | None = None, before: str | None = None) -> State:
        return wait(self.asynchronous.snapshot(limit=limit, before=before))

    def stop(self, run_id: str | None = None) -> list[Stopped]:
        return wait(self.asynchronous.stop(run_id))

    def subscribe(
        self, *, after: int | None = None, limit: int | None = None
    ) -> BlockingStream[Snapshot | Event]:
        return BlockingStream(self.asynchronous.subscribe(after=after, limit=limit))

    def watch(self, *, limit: int | None = None) -> BlockingStream[State]:
        return BlockingStream(self.asynchronous.watch(limit=limit))

    def follow(self, run_id: str | None) -> BlockingStream[Answer]:
        return BlockingStream(self.asynchronous.follow(run_id))

    def reply(self, run_id: str | None, *, timeout: float | None = None) -> str:
        return wait(self.asynchronous.reply(run_id, timeout=timeout))


class BlockingScope(_Closing):
    _inner: ClientScope

    def __init__(self, scope: ClientScope) -> None:
        self._inner = scope

    def conversation(self, key: Id, *, actor_id: Id, **sender: Any) -> BlockingConversation:
        return BlockingConversation(self._inner.conversation(key, actor_id=actor_id, **sender))

    def conversations(
        self,
        *,
        actor_id: Id,
        key_prefix: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> ConversationPage:
        return wait(
            self._inner.conversations(actor_id=actor_id, key_prefix=key_prefix, limit=limit, cursor=cursor)
        )

    def put_credential(
        self, *, actor_id: Id, source: str, token: str, expires_at: datetime | str | None = None
    ) -> None:
        wait(self._inner.put_credential(actor_id=actor_id, source=source, token=token, expires_at=expires_at))

    def delete_credential(self, *, actor_id: Id, source: str) -> None:
        wait(self._inner.delete_credential(actor_id=actor_id, source=source))

    def scope(self) -> "BlockingScope":
        return BlockingScope(self._inner.scope())


class BlockingFormation(BlockingScope):
    """Takes the arguments of `Formation`. One instance can serve every thread."""

    def __init__(self, url: str, install_id: str, secret: str, **options: Any) -> None:
        super().__init__(Formation(url, install_id, secret, **options))
