"""One per web process: it reads for all subscriptions together, so queries do not grow with readers.

A subscription pulls. It is read for only while it waits, one bounded page at a time, so a slow one holds a page
at most and delays nobody.
"""

import asyncio
import contextvars
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from uuid import UUID

from django.conf import settings

from apps.connectors.faults import RoutineRefusal
from apps.streaming.listener import listen
from apps.streaming.pages import OK, EventPage, Position, Subscriber, find_changed, read_pages
from formation.database import Outage
from formation.errors import Refusal
from formation.metrics import SUBSCRIPTIONS

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
# Losing access moves no sequence and may send no hint, so every fourth poll judges all readers.
POLLS_PER_JUDGEMENT = 4
# Each may come back as a full page, so this bounds the memory that one statement takes.
POSITIONS_PER_READ = 200


class Subscription:
    __slots__ = (
        "_alarm",
        "_hub",
        "_page",
        "_waiter",
        "alarmed",
        "closed",
        "cursor",
        "position",
        "stale",
        "subscriber",
        "waiting",
    )

    def __init__(self, hub: "Hub", subscriber: Subscriber, cursor: int) -> None:
        self._hub = hub
        self._alarm: asyncio.TimerHandle | None = None
        self._page: EventPage | None = None
        self._waiter: asyncio.Future[None] | None = None
        self.subscriber = subscriber
        self.cursor = cursor
        self.position = subscriber.at(cursor)
        self.waiting = False
        """It has sent all that it was given, and wants more."""
        self.stale = False
        """There may be events after its cursor."""
        self.alarmed = False
        self.closed = False

    async def first_page(self) -> EventPage | None:
        """Read by itself, because the verdict decides the response's status."""
        page = (await read_pages([self.position], [self.subscriber.conversation_key])).get(0)
        if page:
            self._advance(page)
        return page

    def set_alarm(self, seconds: float) -> None:
        """One timer serves many pages. A timeout for each would cost as much as writing it."""
        self.alarmed = False
        self._alarm = asyncio.get_running_loop().call_later(seconds, self._ring)

    async def next_page(self) -> EventPage | None:
        """None if it is closed, or the alarm rings first."""
        if self._page is None and not self.closed:
            self.waiting = True
            if self.stale:
                self._hub.mark_stale([self])
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter
        page, self._page = self._page, None
        return page

    def deliver(self, page: EventPage) -> None:
        self.waiting = False
        self._page = page
        self._advance(page)
        self._wake()

    def close(self) -> None:
        self.closed = True
        if self._alarm:
            self._alarm.cancel()
        self._wake()

    def _ring(self) -> None:
        self.alarmed = True
        self._wake()

    def _advance(self, page: EventPage) -> None:
        if page.verdict == OK:
            self.cursor = page.last_sequence
            self.position = self.subscriber.at(self.cursor)
            self.stale |= not page.reaches_head

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class Hub:
    def __init__(self) -> None:
        self._by_topic: dict[str, set[Subscription]] = {}
        self._per_installation: Counter[UUID] = Counter()
        self._open = 0
        # A dict keeps them in order, so that none is passed over for ever.
        self._due: dict[Subscription, None] = {}
        self._some_due = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._shutting_down = False

    @contextmanager
    def subscribe(self, subscriber: Subscriber, cursor: int) -> Iterator[Subscription]:
        self._check_room(subscriber.connector_id)
        self._start()
        subscription = Subscription(self, subscriber, cursor)
        self._by_topic.setdefault(subscriber.topic, set()).add(subscription)
        self._count(subscriber, 1)
        try:
            yield subscription
        finally:
            self._count(subscriber, -1)
            subscription.close()
            subscription.waiting = False
            self._due.pop(subscription, None)
            self._by_topic[subscriber.topic].remove(subscription)
            if not self._by_topic[subscriber.topic]:
                del self._by_topic[subscriber.topic]

    def shut_down(self) -> None:
        self._shutting_down = True
        for subscription in self._all():
            subscription.close()

    def mark_stale(self, subscriptions: Iterable[Subscription]) -> None:
        for subscription in subscriptions:
            subscription.stale = True
            if subscription.waiting:
                self._due[subscription] = None
                self._some_due.set()

    def _check_room(self, connector_id: UUID) -> None:
        if self._per_installation[connector_id] >= settings.MESH_GENERIC_MAX_STREAMS_PER_INSTALL:
            raise Refusal(
                429,
                "too_many_streams",
                "This installation has all the subscriptions that MESH_GENERIC_MAX_STREAMS_PER_INSTALL allows.",
                retry_after=1,
            )
        if self._shutting_down:
            raise RoutineRefusal(503, "at_capacity", "This process is shutting down.", retry_after=1)
        if self._open >= settings.MESH_GENERIC_MAX_STREAMS:
            message = "This process has all the subscriptions that MESH_GENERIC_MAX_STREAMS allows."
            raise Refusal(503, "at_capacity", message, retry_after=1)

    def _count(self, subscriber: Subscriber, change: int) -> None:
        self._open += change
        self._per_installation[subscriber.connector_id] += change
        SUBSCRIPTIONS.set(self._open)

    def _all(self) -> Iterator[Subscription]:
        return (subscription for group in self._by_topic.values() for subscription in group)

    def _start(self) -> None:
        if not self._tasks:
            # With a context of their own, as they outlive the request that happens to start them.
            self._tasks = [
                asyncio.create_task(work, context=contextvars.Context())
                for work in (self._read_forever(), self._poll_forever(), listen(self._hinted))
            ]

    def _hinted(self, topic: str) -> None:
        self.mark_stale(self._by_topic.get(topic, ()))

    async def _read_forever(self) -> None:
        while True:
            await self._some_due.wait()
            groups = _by_position(self._due)
            groups = dict(islice(groups.items(), POSITIONS_PER_READ))
            for group in groups.values():
                for subscription in group:
                    subscription.stale = False
                    del self._due[subscription]
            if not self._due:
                self._some_due.clear()
            if groups:
                with _next_poll_retries():
                    await self._read(groups)

    async def _read(self, groups: dict[Position, list[Subscription]]) -> None:
        members = list(groups.values())
        pages = await read_pages(groups, [group[0].subscriber.conversation_key for group in members])
        for index, page in pages.items():
            for subscription in members[index]:
                # A hint during the read may have made it due again. It stays stale, and asks once it has written.
                self._due.pop(subscription, None)
                subscription.deliver(page)

    async def _poll_forever(self) -> None:
        for number in count():
            await asyncio.sleep(POLL_SECONDS)
            # Makes no object for each subscription, or the garbage collector would keep walking them all.
            topics = {
                subscription.position: topic
                for topic, group in self._by_topic.items()
                for subscription in group
                if subscription.waiting
            }
            if positions := list(topics):
                with _next_poll_retries():
                    changed = await find_changed(positions, judging=number % POLLS_PER_JUDGEMENT == 0)
                    for topic in {topics[positions[index]] for index in changed}:
                        self._hinted(topic)


def _by_position(subscriptions: Iterable[Subscription]) -> dict[Position, list[Subscription]]:
    groups = defaultdict(list)
    for subscription in subscriptions:
        groups[subscription.position].append(subscription)
    return groups


@contextmanager
def _next_poll_retries() -> Iterator[None]:
    try:
        yield
    except Outage:
        logger.warning("Postgres is unavailable, so subscriptions wait")
    except Exception:
        logger.exception("Reading for subscriptions failed")


hub = Hub()
