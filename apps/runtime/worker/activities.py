"""What Temporal calls. These add heartbeats, and keep every exception's text out of its history."""

import asyncio
import logging
import time
from typing import Any
from uuid import UUID

from temporalio import activity
from temporalio.exceptions import ApplicationError

from apps.runtime.retention import erase_batch
from apps.runtime.temporal.workflows import ADVANCE, ERASE_BODIES, Next, Step
from apps.runtime.turn.claim import AHEAD, Execution
from apps.runtime.turn.fence_watch import FenceWatch
from apps.runtime.turn.step import run_step
from apps.runtime.worker.database_watch import DatabaseWatch
from apps.runtime.worker.summarizer import Summarizer
from apps.streaming.writer import Writer
from formation.database import Outage, in_thread
from formation.logs import log_ids
from formation.metrics import STEPS_RUNNING

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1
# After this a step makes no further model request, so that a long turn queues again behind those that wait.
GO_ON_SECONDS = 30


class TurnActivities:
    def __init__(
        self,
        writer: Writer,
        fences: FenceWatch,
        database: DatabaseWatch,
        summarizer: Summarizer,
        stopping: asyncio.Event,
    ) -> None:
        self._writer = writer
        self._fences = fences
        self._database = database
        self._summarizer = summarizer
        self._stopping = stopping
        self._running: set[asyncio.Task[Any]] = set()
        self._awaited: list[UUID] = []
        self._ahead: dict[UUID, tuple[asyncio.Task[Next | Exception], asyncio.Event]] = {}

    def runs_in_hand(self) -> list[UUID]:
        """Those whose step Temporal still expects from this worker."""
        return self._awaited.copy()

    def begin_ahead(self, run_id: UUID) -> tuple[asyncio.Task[Next | Exception], asyncio.Event]:
        """Make the run's first step now. The event is set if an activity comes here in time, and adopts it."""
        if run_id not in self._ahead:
            running = self._start(run_id, AHEAD)
            self._ahead[run_id] = running, asyncio.Event()
            running.add_done_callback(lambda _: self._ahead.pop(run_id, None))
        return self._ahead[run_id]

    def is_ahead(self, run_id: UUID) -> bool:
        return run_id in self._ahead

    @activity.defn(name=ADVANCE)
    async def advance(self, step: Step) -> Next:
        info = activity.info()
        # An execution that ends in an outage tells the next one, through its last heartbeat.
        # The 0 is for the first step of a workflow that replaces a lost one, which follows an outage too.
        outage_since = next(iter(info.heartbeat_details), info.attempt if info.attempt > 1 else 0)
        # On a busy worker, much of the time allowed for the first heartbeat may have gone already.
        if time.time() - info.started_time.timestamp() > HEARTBEAT_SECONDS:
            activity.heartbeat()
        heartbeats = asyncio.create_task(_keep_beating())
        self._awaited.append(UUID(step.run_id))
        try:
            following = await self._until_cut_off(step, Execution(step.number, info.attempt, outage_since))
        finally:
            self._awaited.remove(UUID(step.run_id))
            heartbeats.cancel()
        # Raised where no exception is being handled, because Temporal stores causes, whose messages may be private.
        if isinstance(following, Outage):
            activity.heartbeat(outage_since)
            raise ApplicationError("Postgres is unavailable")
        if isinstance(following, Exception):
            raise ApplicationError("The worker's log has the details", non_retryable=True)
        return following

    async def _until_cut_off(self, step: Step, execution: Execution) -> Next | Exception:
        """A step that is given back, or that Temporal has lost, goes on here until the fence stops it.

        The outage may be everyone's, and then this is the only worker that has the answer.
        """
        cut_off = self._database.cut_off
        if cut_off.done():
            return Outage()
        run_id = UUID(step.run_id)
        if run_id in self._ahead:
            running, adopted = self._ahead.pop(run_id)
            adopted.set()
        else:
            running = self._start(run_id, execution)
        either: list[asyncio.Future[Any]] = [running, cut_off]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            why = activity.cancellation_details()
            if why and (why.not_found or why.timed_out) and not why.worker_shutdown:
                raise
            running.cancel()
            return await running
        return running.result() if running.done() else Outage()

    def _start(self, run_id: UUID, execution: Execution) -> asyncio.Task[Next | Exception]:
        with log_ids(run_id=run_id):
            running = asyncio.create_task(self._run(run_id, execution))
        self._running.add(running)
        running.add_done_callback(self._running.discard)
        return running

    async def _run(self, run_id: UUID, execution: Execution) -> Next | Exception:
        cut_off, hand_back_at = self._database.cut_off, time.monotonic() + GO_ON_SECONDS

        def may_go_on() -> bool:
            return time.monotonic() < hand_back_at and not (cut_off.done() or self._stopping.is_set())

        with STEPS_RUNNING.track_inprogress():
            try:
                return await run_step(
                    run_id,
                    execution,
                    writer=self._writer,
                    fences=self._fences,
                    may_go_on=may_go_on,
                    summarize=self._summarizer.begin,
                )
            except Outage as outage:
                state = getattr(outage.__cause__, "sqlstate", None) or "no answer"
                logger.warning("Postgres is unavailable (%s), so the step will be repeated", state)
                return outage
            except Exception as error:
                logger.exception("The run could not be claimed or closed")
                return error


async def _keep_beating() -> None:
    """By the clock and not by the token, because a model can reason in silence for minutes."""
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        activity.heartbeat()


@activity.defn(name=ERASE_BODIES)
async def erase_expired_bodies() -> int:
    erased = 0
    try:
        while batch := await in_thread(erase_batch):
            erased += batch
            activity.heartbeat()
    except Outage:
        logger.warning("Postgres is unavailable, so erasing expired bodies will be repeated")
    except Exception:
        logger.exception("Erasing expired bodies failed")
    else:
        return erased
    raise ApplicationError("The worker's log has the details")
