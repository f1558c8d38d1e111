"""Writing summaries beside a worker's turns.

They are no part of any workflow and take no step's slot, so nothing waits for one. One that is lost is made up for
after the conversation's next reply.
"""

import asyncio
import logging
from contextlib import aclosing, suppress
from uuid import UUID

from apps.agents.learning import remember
from apps.conversations.fence import Fenced
from apps.inference.client import send
from apps.inference.types import AssistantMessage, Completion, Learned, ProviderError, Reasoned
from apps.runtime.endpoints import starts_inside
from apps.runtime.models import Attempt
from apps.runtime.turn.metering import Meter
from apps.runtime.turn.summarizing import LEASE, SummaryRequest, begin_summary, end_summary
from formation.database import Outage, fetch, in_thread, persistently
from formation.loops import next_round_retries

logger = logging.getLogger(__name__)

REQUESTS_AT_ONCE = 32
# Reading history takes a database thread, and turns need those more.
READS_AT_ONCE = 2
MOST_WAITING = 1000
RENEW_SECONDS = 1
STOP_SECONDS = 1

_RENEW = "UPDATE runtime_attempt SET retry_at = now() + %s WHERE id = %s AND status = 'running' RETURNING id"


class Summarizer:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._requests, self._reads = asyncio.Semaphore(REQUESTS_AT_ONCE), asyncio.Semaphore(READS_AT_ONCE)
        self._is_stopped = False

    def begin(self, run_id: UUID) -> None:
        """After that run's reply. It returns at once."""
        if not self._is_stopped and len(self._tasks) < MOST_WAITING:
            task = asyncio.create_task(self._catch_up(run_id))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def stop(self) -> None:
        """Hang up on them all, with a moment to record that."""
        self._is_stopped = True
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=STOP_SECONDS)

    async def _catch_up(self, run_id: UUID) -> None:
        with next_round_retries("Writing a summary"), suppress(Fenced):
            while True:
                # Taken anew for each block, so that a long import lets others by.
                async with self._requests:
                    async with self._reads:
                        request = await in_thread(begin_summary, run_id)
                    if not request:
                        return
                    await _SummaryCall(request).make()


class _SummaryCall:
    def __init__(self, request: SummaryRequest) -> None:
        self._request = request
        self._meter = Meter(request)
        self._has_reasoned = False

    async def make(self) -> None:
        request, status = self._request, Attempt.Status.ABANDONED
        try:
            result = await self._while_it_is_wanted()
            status = Attempt.Status.FAILED if isinstance(result, ProviderError) else Attempt.Status.SUCCEEDED
        except BaseException:
            await self._meter.record_stop()
            raise
        finally:
            self._meter.count_attempt(status)
        await self._meter.close()
        inside = starts_inside(request.model, reasoned=self._has_reasoned)
        await persistently(end_summary, request, result, self._meter.usage, inside)

    async def _while_it_is_wanted(self) -> AssistantMessage | ProviderError:
        """Renews its lease, and raises `Fenced` once somebody else has ended the attempt."""
        asking = asyncio.create_task(self._ask())
        try:
            while not (await asyncio.wait([asking], timeout=RENEW_SECONDS))[0]:
                with suppress(Outage):
                    if not await fetch(_RENEW, [LEASE, self._request.attempt_id]):
                        raise Fenced
            return asking.result()
        finally:
            if asking.cancel():
                await asyncio.wait([asking])

    async def _ask(self) -> AssistantMessage | ProviderError:
        request = self._request
        try:
            async with aclosing(send(request.endpoint, request.body, answering=True)) as events:
                async for event in events:
                    self._meter.see(event)
                    match event:
                        case Reasoned():
                            self._has_reasoned = True
                        case Learned(facts):
                            await persistently(remember, request.model, facts)
                        case Completion(message):
                            response = message
        except ProviderError as error:
            logger.warning("Attempt %s at a summary failed: %s", request.attempt_id, error)
            return error
        return response
