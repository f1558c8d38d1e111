"""Who owns a stream, when it starts and how it ends. Nothing here knows about HTTP."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, Self, TypeAlias, TypeVar
from uuid import uuid4

logger = logging.getLogger("formation_client")

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True)
class Success(Generic[T_co]):
    value: T_co


@dataclass(frozen=True)
class ExpectedError:
    error: Exception


@dataclass(frozen=True)
class UnexpectedFailure:
    cause: Exception
    id: str = field(default_factory=lambda: uuid4().hex)


@dataclass(frozen=True)
class Cancelled:
    pass


# Success repeats; the other three end the stream.
Outcome: TypeAlias = Success[T] | ExpectedError | UnexpectedFailure | Cancelled


class Source(Protocol[T_co]):
    """Usually an async generator. Closing cancels the await that it is in; no timeout is put on that."""

    def __anext__(self) -> Awaitable[Outcome[T_co]]: ...

    def aclose(self) -> Awaitable[None]: ...


class Closing:
    async def aclose(self) -> None:
        raise NotImplementedError

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()


class Stream(Closing, Generic[T]):
    """Cold, single-consumer and pull-based.

    The source has a task of its own: any task can close it, and its `finally` runs where its `try` did.
    """

    def __init__(self, source: Callable[[], Source[T]], owner: "Scope", aborts: list[asyncio.Event]) -> None:
        self._source = source
        self._owner = owner
        self._aborts = aborts
        self._demand = asyncio.Event()
        self._producer: asyncio.Task[None] | None = None
        self._pending: asyncio.Future[Outcome[T] | None] | None = None
        self._iterated = self._closing = self._ended = False

    def __aiter__(self) -> AsyncIterator[Outcome[T]]:
        if self._iterated:
            raise RuntimeError("A stream can be iterated only once. Ask for a new one.")
        self._iterated = True
        return self._iterate()

    async def _iterate(self) -> AsyncIterator[Outcome[T]]:
        # `break` drops this generator, and asyncio then finalizes it.
        async with self:
            while outcome := await anext(self, None):
                yield outcome

    async def __anext__(self) -> Outcome[T]:
        if self._pending:
            raise RuntimeError("A stream has one consumer: the previous read is still pending.")
        if any(abort.is_set() for abort in self._aborts):
            self._interrupt()
        if not self._producer and not self._ended:
            self._start()
        outcome = None if self._ended else Cancelled() if self._closing else await self._pull()
        if outcome is None:
            await self.aclose()
            raise StopAsyncIteration
        if not isinstance(outcome, Success):
            self._ended = True
        return outcome

    async def aclose(self) -> None:
        """Returns once the source has cleaned up, and raises if that failed."""
        self._ended = True
        self._interrupt()
        await self._cleaned_up()

    def _start(self) -> None:
        if self._closing or not self._owner._accept(self):
            self._ended = True
            return
        watchers = [asyncio.create_task(self._interrupt_on(abort)) for abort in self._aborts]

        def release(_: object) -> None:
            self._owner._owned.discard(self)
            for watcher in watchers:
                watcher.cancel()

        self._producer = asyncio.create_task(self._produce())
        self._producer.add_done_callback(release)

    async def _pull(self) -> Outcome[T] | None:
        self._pending = asyncio.get_running_loop().create_future()
        self._demand.set()
        try:
            return await self._pending
        except asyncio.CancelledError:
            await self.aclose()
            raise
        finally:
            self._pending = None

    async def _produce(self) -> None:
        source = None
        try:
            source = self._source()
            while not self._closing:
                await self._demand.wait()
                self._demand.clear()
                outcome = await anext(source, None)
                self._deliver(outcome)
                if not isinstance(outcome, Success):
                    break
        except Exception as cause:
            if self._closing:  # A cancelled generator runs its `finally` inside that very read.
                raise
            failure = UnexpectedFailure(cause)
            self._deliver(failure)
            self._owner._report(failure)
        finally:
            self._closing = True
            self._deliver(Cancelled())
            if source is not None:
                await source.aclose()

    def _deliver(self, outcome: Outcome[T] | None) -> None:
        if self._pending and not self._pending.done():
            self._pending.set_result(outcome)

    async def _interrupt_on(self, abort: asyncio.Event) -> None:
        await abort.wait()
        self._interrupt()

    def _interrupt(self) -> None:
        if not self._closing:
            self._closing = True
            self._deliver(Cancelled())
            if self._producer:
                self._producer.cancel()

    async def _cleaned_up(self) -> None:
        if self._producer:
            await asyncio.wait([self._producer])  # Unlike a bare await, cancelling this spares the clean-up.
            if not self._producer.cancelled():
                self._producer.result()


def log_failure(failure: UnexpectedFailure) -> None:
    logger.error("Stream failure %s", failure.id, exc_info=failure.cause)


class Scope(Closing):
    """Owns the streams started in it and the scopes opened on it. One with no parent is a root."""

    def __init__(
        self,
        *,
        parent: "Scope | None" = None,
        abort: asyncio.Event | None = None,
        on_failure: Callable[[UnexpectedFailure], object] = log_failure,
    ) -> None:
        self._parent = parent
        self._on_failure: Callable[[UnexpectedFailure], object] = parent._on_failure if parent else on_failure
        self._aborts: list[asyncio.Event] = [*(parent._aborts if parent else []), *([abort] if abort else [])]
        self._owned: set[Stream[Any] | Scope] = set()
        self._closing: asyncio.Task[None] | None = None
        self._open = parent is None or parent._accept(self)

    @property
    def size(self) -> int:
        """How many started streams and open scopes this owns."""
        return len(self._owned)

    def stream(self, source: Callable[[], Source[T]], *, abort: asyncio.Event | None = None) -> Stream[T]:
        return Stream(source, self, [*self._aborts, abort] if abort else self._aborts)

    async def aclose(self) -> None:
        """Closes all that this owns, even if some of it fails to clean up."""
        self._interrupt()
        await self._cleaned_up()

    def _accept(self, owned: "Stream[Any] | Scope") -> bool:
        if self._open:
            self._owned.add(owned)
        return self._open

    def _report(self, failure: UnexpectedFailure) -> None:
        try:
            self._on_failure(failure)
        except Exception:
            logger.exception("The on_failure hook raised")

    def _interrupt(self) -> None:
        if not self._closing:
            self._open = False
            owned = list(self._owned)
            self._closing = asyncio.create_task(self._clean_up(owned))
            for each in owned:
                each._interrupt()

    async def _clean_up(self, owned: "list[Stream[Any] | Scope]") -> None:
        results = await asyncio.gather(*(each._cleaned_up() for each in owned), return_exceptions=True)
        if self._parent:
            self._parent._owned.discard(self)
        errors = [result for result in results if isinstance(result, Exception)]
        if errors:
            raise errors[0] if len(errors) == 1 else ExceptionGroup("Streams failed to clean up", errors)

    async def _cleaned_up(self) -> None:
        if self._closing:
            await asyncio.shield(self._closing)
