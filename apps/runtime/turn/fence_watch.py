"""A step that waits on a silent provider never reaches the fence, so each worker checks all of its own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

from apps.conversations.fence import Fence, Fenced
from formation.database import fetch
from formation.loops import next_round_retries

WATCH_SECONDS = 0.25

_OWNERS = "SELECT id, generation FROM conversations_run WHERE id = ANY (%s) AND status IN ('running', 'waiting_input')"


class FenceWatch:
    def __init__(self) -> None:
        self._watched: dict[Fence, asyncio.Timeout] = {}

    @property
    def run_ids(self) -> list[UUID]:
        return [fence.run_id for fence in self._watched]

    @asynccontextmanager
    async def watching(self, fence: Fence) -> AsyncIterator[None]:
        """Interrupts the block with `Fenced` once the run has ended or has a newer owner."""
        interrupter = asyncio.timeout(None)
        try:
            async with interrupter:
                self._watched[fence] = interrupter
                try:
                    yield
                finally:
                    del self._watched[fence]
        except TimeoutError:
            if interrupter.expired():
                raise Fenced from None
            raise

    async def run(self) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            if fences := list(self._watched):
                with next_round_retries("Checking who owns each run"):
                    owners = set(await fetch(_OWNERS, [self.run_ids]))
                    for fence in fences:
                        if (fence.run_id, fence.generation) not in owners:
                            self._interrupt(fence)

    def _interrupt(self, fence: Fence) -> None:
        interrupter = self._watched.get(fence)
        if interrupter and interrupter.when() is None:
            interrupter.reschedule(0)
