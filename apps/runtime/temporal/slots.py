"""When a worker asks Temporal for another step.

A step's heartbeat clock runs from the moment it is handed over, even while it waits here to be started. So a worker
asks only when it could start at once. The backlog then stays with Temporal, which shares it out fairly.
"""

import asyncio
import threading

from temporalio.worker import (
    CustomSlotSupplier,
    SlotMarkUsedContext,
    SlotPermit,
    SlotReleaseContext,
    SlotReserveContext,
)

from apps.runtime.temporal.database_watch import DatabaseWatch
from formation.database import thread_is_free

RECHECK_SECONDS = 0.02


class StepSlots(CustomSlotSupplier):
    def __init__(self, count: int, database: DatabaseWatch) -> None:
        # The SDK gives slots back from threads of its own.
        self._free = threading.Semaphore(count)
        self._database = database
        self._one_at_a_time = asyncio.Lock()

    async def reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit:
        async with self._one_at_a_time:
            await thread_is_free()
            while not (self._database.takes_work and self._free.acquire(blocking=False)):
                await asyncio.sleep(RECHECK_SECONDS)
        return SlotPermit()

    def try_reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit | None:
        """A step that is handed over unasked would jump the queue."""
        return None

    def mark_slot_used(self, ctx: SlotMarkUsedContext) -> None:
        pass

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        self._free.release()
