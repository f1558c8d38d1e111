"""When a worker takes another step from Temporal.

A step's heartbeat clock runs from the moment it is handed over, even while it waits here to be started. So a worker
asks only when it could start at once. The backlog then stays with Temporal, which shares it out fairly.
"""

import asyncio
import threading
import time

from temporalio.worker import (
    CustomSlotSupplier,
    SlotMarkUsedContext,
    SlotPermit,
    SlotReleaseContext,
    SlotReserveContext,
)

from apps.runtime.worker.database_watch import DatabaseWatch
from formation.database import calls_in_threads, thread_is_free

RECHECK_SECONDS = 0.02
# A request for work that has gone unanswered for this long shows that Temporal's queue is empty.
EMPTY_QUEUE_SECONDS = 0.25
# Running or waiting. A step that is taken behind this many starts a few tenths of a second late.
MOST_CALLS_IN_THREADS = 24
# The SDK starts steps one by one, in several rounds of the event loop each. The rest wait inside it, and cannot beat.
MOST_ASKED_FOR = 2
MOST_UNASKED = 2


class StepSlots(CustomSlotSupplier):
    """The SDK calls all but `reserve_slot` from threads of its own."""

    def __init__(self, count: int, database: DatabaseWatch) -> None:
        self._free = threading.Semaphore(count)
        self._database = database
        self._one_at_a_time = asyncio.Lock()
        # Both hold a permit until its step has started.
        self._asking_since: dict[SlotPermit, float] = {}
        self._unasked: set[SlotPermit] = set()

    @property
    def has_room(self) -> bool:
        """Whether a step may be handed over unasked. It skips the queue, so nothing may be waiting there."""
        now = time.monotonic()
        queue_is_empty = now - min(self._asking_since.copy().values(), default=now) > EMPTY_QUEUE_SECONDS
        return queue_is_empty and self._database.takes_work and calls_in_threads() < MOST_CALLS_IN_THREADS

    @property
    def _may_ask(self) -> bool:
        return self._database.takes_work and len(self._asking_since) < MOST_ASKED_FOR

    def take_one(self) -> bool:
        """For a step that is made before Temporal asks for it."""
        return self.has_room and self._free.acquire(blocking=False)

    def give_back(self) -> None:
        self._free.release()

    async def reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit:
        async with self._one_at_a_time:
            await thread_is_free()
            while not (self._may_ask and self._free.acquire(blocking=False)):
                await asyncio.sleep(RECHECK_SECONDS)
            permit = SlotPermit()
            self._asking_since[permit] = time.monotonic()
        return permit

    def try_reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit | None:
        if not (self.has_room and len(self._unasked) < MOST_UNASKED and self._free.acquire(blocking=False)):
            return None
        permit = SlotPermit()
        self._unasked.add(permit)
        return permit

    def mark_slot_used(self, ctx: SlotMarkUsedContext) -> None:
        self._forget(ctx.permit)

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        self._forget(ctx.permit)
        self._free.release()

    def _forget(self, permit: SlotPermit) -> None:
        self._asking_since.pop(permit, None)
        self._unasked.discard(permit)
