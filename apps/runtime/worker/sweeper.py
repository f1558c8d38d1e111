"""No transaction spans Postgres and Temporal. Each worker makes up for the hints and workflows that were lost."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from apps.conversations.line import awaiting_a_worker
from apps.conversations.models import Run, RunStatus
from apps.runtime.actions import fail_orphan
from apps.runtime.temporal.client import (
    CALL_SECONDS,
    fairness_key,
    signal_workflow,
    start_workflow,
    workflow_id,
)
from apps.runtime.tools.decisions import not_yet_woken
from apps.runtime.turn.fence_watch import FenceWatch
from formation.database import in_thread
from formation.database.compiled import Compiled, among
from formation.logs import log_ids
from formation.loops import next_round_retries

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2
# These bound the calls to Temporal. The next sweep goes on from where this one stopped.
HINTS_PER_SWEEP = 200
# Workflows are seldom lost, and one that waits is missed by nobody until its call is decided.
CHECKS_PER_SWEEP = {RunStatus.RUNNING: 20, RunStatus.WAITING_INPUT: 5}
# A younger run most likely has its hint on the way.
HINT_TIME = timedelta(seconds=1)
# A run that Temporal has taken is only waiting for a worker, unless its workflow has been lost since.
START_AGAIN_SECONDS = 30

_BEFORE_ALL = UUID(int=0)


class _Rounds:
    """Goes round the runs of a query, a page in each sweep."""

    def __init__(self, runs: QuerySet[Run], most: int, visit: Callable[[Run], Awaitable[None]]) -> None:
        def page(after: UUID, skipped: list[UUID]) -> QuerySet[Run]:
            return runs.filter(~among("pk", skipped), pk__gt=after).order_by("pk")

        self._page, self._most, self._visit = Compiled(page), most, visit
        self._after = _BEFORE_ALL

    async def visit_page(self, *, skipping: Iterable[UUID] = ()) -> None:
        page = await in_thread(self._page.all, self._after, list(skipping), most=self._most)
        self._after = page[-1].pk if len(page) == self._most else _BEFORE_ALL
        stale_at = time.monotonic() + SWEEP_SECONDS
        for run in page:
            with log_ids(run_id=run.id, conversation_id=run.conversation_id):
                await self._visit(run)
            # Under load the rest may have finished by now, and each would get a workflow for nothing.
            if time.monotonic() > stale_at:
                self._after = run.pk
                return


class Sweeper:
    def __init__(self, client: Client, fences: FenceWatch) -> None:
        self._client = client
        self._fences = fences
        self._started_at: dict[UUID, float] = {}
        self._queued = _Rounds(_queued_at_the_front(), HINTS_PER_SWEEP, self._start)
        self._decided = _Rounds(not_yet_woken(HINT_TIME), HINTS_PER_SWEEP, self._signal)
        self._started = [
            _Rounds(_started(status), most, self._close_if_orphaned)
            for status, most in CHECKS_PER_SWEEP.items()
        ]

    async def run(self) -> None:
        while True:
            with next_round_retries("A sweep"):
                try:
                    await self._sweep()
                except RPCError as error:
                    logger.warning("A sweep was cut short, as Temporal answered %s", error.status.name)
            await asyncio.sleep(SWEEP_SECONDS)

    async def _sweep(self) -> None:
        lately = time.monotonic() - START_AGAIN_SECONDS
        self._started_at = {run_id: at for run_id, at in self._started_at.items() if at > lately}
        await self._queued.visit_page(skipping=self._started_at)
        await self._decided.visit_page()
        for started in self._started:
            await started.visit_page(skipping=self._fences.run_ids)

    async def _start(self, run: Run) -> None:
        sender = fairness_key(run.conversation.connector_id, run.question.actor_id)
        await start_workflow(self._client, run_id=run.id, sender=sender)
        self._started_at[run.id] = time.monotonic()

    async def _signal(self, run: Run) -> None:
        try:
            await signal_workflow(self._client, run_id=run.id)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            await self._close_if_orphaned(run)

    async def _close_if_orphaned(self, run: Run) -> None:
        handle = self._client.get_workflow_handle(workflow_id(run.id))
        try:
            described = await handle.describe(rpc_timeout=timedelta(seconds=CALL_SECONDS))
            if described.status == WorkflowExecutionStatus.RUNNING:
                return
        except RPCError as error:
            # A missing namespace is NOT_FOUND too, and says nothing about this run.
            if error.status != RPCStatusCode.NOT_FOUND or "namespace" in error.message.lower():
                raise
        if await in_thread(fail_orphan, run):
            logger.warning("The run failed, because its workflow is gone")


def _queued_at_the_front() -> QuerySet[Run]:
    runs = (
        awaiting_a_worker()
        .filter(created_at__lt=Now() - HINT_TIME)
        .select_related("conversation", "question")
    )
    return runs.only("conversation__connector_id", "question__actor_id")


def _started(status: str) -> QuerySet[Run]:
    return Run.objects.filter(status=status, created_at__lt=Now() - HINT_TIME)
