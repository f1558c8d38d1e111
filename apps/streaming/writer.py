"""One per worker: it commits the pending text of all drafts in one statement, and so with one fsync."""

import asyncio
import json
import logging
from uuid import UUID

from apps.conversations.fence import Fence
from apps.conversations.hints import hints_for
from formation.database import OUTAGE_SECONDS, Outage, fetch
from formation.loops import next_round_retries
from formation.metrics import APPEND_SECONDS

logger = logging.getLogger(__name__)

# An idle writer commits at once. A busy one waits out this much, and its batches grow instead.
BATCH_SECONDS = 0.01
RETRY_SECONDS = 0.25
# Keeps one event well below a replay page, however much text arrived at once.
DELTA_CHARACTERS = 16_384


class DraftStream:
    """One attempt's public text on its way to the journal."""

    def __init__(self, writer: "Writer", fence: Fence, attempt_id: UUID, topic: str) -> None:
        self._writer = writer
        self._names = {
            "conversation_id": str(fence.conversation_id),
            "attempt_id": str(attempt_id),
            "generation": fence.generation,
        }
        self._committed = 0
        self._pending = ""
        self.is_stopped = False
        self._flushed = asyncio.Event()
        self._flushed.set()
        self.has_begun = False
        self.attempt_id = attempt_id
        self.topic = topic

    def push(self, text: str) -> None:
        """Never waits, so a slow database does not slow the provider's stream."""
        if text and not self.is_stopped:
            self._pending += text
            self.has_begun = True
            self._flushed.clear()
            self._writer.schedule(self)

    async def flush(self) -> None:
        """Wait until all that was pushed is committed, or has been refused."""
        try:
            async with asyncio.timeout(OUTAGE_SECONDS):
                await self._flushed.wait()
        except TimeoutError:
            raise Outage("The draft could not be committed.") from None

    def stop(self) -> None:
        """Publish no more. Whatever reply is committed later replaces the draft."""
        self.is_stopped = True
        self._pending = ""
        self._flushed.set()

    @property
    def has_pending(self) -> bool:
        return bool(self._pending)

    def append(self) -> dict[str, object]:
        return {**self._names, "start": self._committed, "text": self._pending[:DELTA_CHARACTERS]}

    def acknowledge(self, committed: int) -> None:
        """Postgres says how long the draft is, so an append whose answer was lost is not made twice."""
        self._pending = self._pending[committed - self._committed :]
        self._committed = committed
        if not self._pending:
            self._flushed.set()


class Writer:
    def __init__(self) -> None:
        self._scheduled: dict[UUID, DraftStream] = {}
        self._has_work = asyncio.Event()

    def schedule(self, draft: DraftStream) -> None:
        self._scheduled[draft.attempt_id] = draft
        self._has_work.set()

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            started = clock()
            batch = {attempt: draft for attempt, draft in self._scheduled.items() if draft.has_pending}
            self._scheduled.clear()
            if not batch:
                continue
            with next_round_retries("Committing drafts"):
                await self._commit(batch)
            for draft in batch.values():
                if draft.has_pending:
                    self.schedule(draft)
            await asyncio.sleep(started + BATCH_SECONDS - clock())

    async def _commit(self, batch: dict[UUID, DraftStream]) -> None:
        appends = json.dumps([draft.append() for draft in batch.values()], ensure_ascii=False)
        hints = hints_for([draft.topic for draft in batch.values()])
        try:
            with APPEND_SECONDS.time():
                [(results,)] = await fetch("CALL drafts_append_and_hint(%s, %s, NULL)", [appends, hints])
        except Outage:
            await asyncio.sleep(RETRY_SECONDS)
            return
        except Exception:
            await self._isolate_fault(batch)
            return
        for attempt_id, verdict, committed in results:
            draft = batch[UUID(attempt_id)]
            if verdict == "stored":
                draft.acknowledge(committed)
            elif verdict != "busy":
                draft.stop()

    async def _isolate_fault(self, batch: dict[UUID, DraftStream]) -> None:
        for attempt_id, draft in batch.items():
            if len(batch) > 1:
                await self._commit({attempt_id: draft})
            else:
                logger.exception("Attempt %s stops streaming, because its text was not stored", attempt_id)
                draft.stop()
