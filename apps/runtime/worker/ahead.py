"""Answering a run ahead of its workflow.

A worker with room makes the first step at once, under a lease in Postgres. It starts the workflow a moment later, and
the activity adopts the step. An activity that lands on another worker waits for the lease instead.
"""

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from temporalio.client import Client

from apps.runtime.temporal.client import TEMPORAL_UNREACHABLE, signal_workflow, start_workflow
from apps.runtime.temporal.workflows import DONE, NO_STEP
from apps.runtime.turn.claim import AHEAD, LEASE
from apps.runtime.worker.activities import TurnActivities
from apps.runtime.worker.slots import StepSlots
from formation.database import fetch
from formation.loops import next_round_retries

logger = logging.getLogger(__name__)

# Starting a workflow costs more than the rest of a turn's start, so it waits until the first words are likely out.
# The workflow of a run that has ended by then has nothing to do, and costs two calls to Temporal in place of five.
HEAD_START_SECONDS = 1
RENEW_SECONDS = 2

# With no length, the lease ends.
_HOLD = """
    UPDATE conversations_run SET held_until = now() + %s::interval
    WHERE id = %s AND (step, step_execution) = (%s, %s) RETURNING id
"""


class RunsAhead:
    def __init__(self, client: Client, slots: StepSlots, turns: TurnActivities) -> None:
        self._client = client
        self._slots = slots
        self._turns = turns
        self._tasks: set[asyncio.Task[None]] = set()

    def take(self, run_id: UUID, sender: str) -> None:
        """Without room, the run waits its turn in Temporal."""
        work = self._answer(run_id, sender) if self._slots.take_one() else self._start(run_id, sender)
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def drain(self) -> None:
        """Their steps get as long to finish as any other."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=settings.FORMATION_WORKER_GRACE_SECONDS)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _answer(self, run_id: UUID, sender: str) -> None:
        step, adopted = self._turns.begin_ahead(run_id)
        adoption = asyncio.ensure_future(adopted.wait())
        has_workflow = False
        try:
            wait = HEAD_START_SECONDS
            while not (await asyncio.wait([step, adoption], timeout=wait, return_when="FIRST_COMPLETED"))[0]:
                if has_workflow:
                    await self._hold(run_id, LEASE)
                else:
                    has_workflow, wait = True, RENEW_SECONDS
                    await self._start(run_id, sender)
        except asyncio.CancelledError:
            step.cancel()
            await asyncio.wait([step])
        finally:
            adoption.cancel()
            self._slots.give_back()
        has_ended = step.done() and not step.cancelled() and step.result() == DONE
        if not has_ended:
            await self._hold(run_id, None)
        if not has_workflow:
            await self._start(run_id, sender, first_step=NO_STEP if has_ended else 1)
        elif not adopted.is_set():
            with suppress(*TEMPORAL_UNREACHABLE):
                await signal_workflow(self._client, run_id=run_id)

    async def _hold(self, run_id: UUID, length: timedelta | None) -> None:
        with next_round_retries("Keeping a run's lease"):
            await fetch(_HOLD, [length, run_id, AHEAD.step, AHEAD.number])

    async def _start(self, run_id: UUID, sender: str, first_step: int = 1) -> None:
        # A run that is being answered here jumps no queue by an eager start.
        eagerly = first_step == NO_STEP or self._turns.is_ahead(run_id)
        try:
            await start_workflow(
                self._client, run_id=run_id, sender=sender, eagerly=eagerly, first_step=first_step
            )
        except TEMPORAL_UNREACHABLE as error:
            logger.info("Temporal did not start a run (%s). The sweeper will repeat it", type(error).__name__)
