"""No transaction spans Postgres and Temporal. Each worker makes up for the hints and workflows that were lost."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now
from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from apps.conversations.fence import make_way_for_workflow
from apps.conversations.line import awaiting_a_worker
from apps.conversations.models import ACTIVE, Run, RunStatus
from apps.runtime.actions import fail_orphan
from apps.runtime.temporal.client import (
    CALL_SECONDS,
    fairness_key,
    signal_workflow,
    start_workflow,
    workflow_id,
)
from apps.runtime.tools.inputs import not_yet_woken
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
CHECK_AGAIN_SECONDS = 30

_BEFORE_ALL = UUID(int=0)
_ENDED_BY_ITSELF = (WorkflowExecutionStatus.COMPLETED, WorkflowExecutionStatus.FAILED)
_LAST_TRY = "last_try"


class _Rounds:
    """Goes round the runs of a query, a page in each sweep."""

    def __init__(self, runs: QuerySet[Run], most: int, visit: Callable[[Run], Awaitable[object]]) -> None:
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
            # Under load the rest may have finished by now, and are not worth a call each.
            if time.monotonic() > stale_at:
                self._after = run.pk
                return


class Sweeper:
    def __init__(self, client: Client, in_hand: Callable[[], Iterable[UUID]]) -> None:
        """`in_hand` gives the runs whose workflows are waiting for this worker, and so need no check."""
        self._client = client
        self._in_hand = in_hand
        self._checked_at: dict[UUID, float] = {}
        self._queued = _Rounds(_with_sender(_older(awaiting_a_worker())), HINTS_PER_SWEEP, self._check_queued)
        self._decided = _Rounds(_with_sender(not_yet_woken(HINT_TIME)), HINTS_PER_SWEEP, self._signal)
        lapsed = Run.objects.filter(status__in=ACTIVE, held_until__lt=Now())
        self._lapsed = _Rounds(_with_sender(lapsed), HINTS_PER_SWEEP, self._check_queued)
        self._started = [
            _Rounds(
                _with_sender(_older(Run.objects.filter(status=status, held_until=None))), most, self._check
            )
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
        lately = time.monotonic() - CHECK_AGAIN_SECONDS
        self._checked_at = {run_id: at for run_id, at in self._checked_at.items() if at > lately}
        await self._queued.visit_page(skipping=self._checked_at)
        await self._lapsed.visit_page(skipping=self._checked_at)
        await self._decided.visit_page()
        for started in self._started:
            await started.visit_page(skipping=self._in_hand())

    async def _check_queued(self, run: Run) -> None:
        if await self._check(run):
            self._checked_at[run.id] = time.monotonic()

    async def _signal(self, run: Run) -> None:
        try:
            await signal_workflow(self._client, run_id=run.id)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            await self._check(run)

    async def _check(self, run: Run) -> bool:
        """Whether it has a workflow. If not, it gets one or fails.

        A workflow that Temporal has lost is always replaced. One that ended and left its run open is replaced
        once, as that may be a fault of ours which would recur. One that somebody stopped is not.
        """
        workflow = await self._describe(run)
        if workflow and workflow.status == WorkflowExecutionStatus.RUNNING:
            return True
        if not workflow:
            await self._start(run)
        elif workflow.status in _ENDED_BY_ITSELF and _LAST_TRY not in await workflow.memo():
            await self._start(run, memo={_LAST_TRY: True})
        else:
            with next_round_retries("Closing a run whose workflow has ended"):
                if await in_thread(fail_orphan, run):
                    logger.warning("The run failed, because its workflow has ended")
        return False

    async def _describe(self, run: Run) -> WorkflowExecutionDescription | None:
        handle = self._client.get_workflow_handle(workflow_id(run.id))
        try:
            return await handle.describe(rpc_timeout=timedelta(seconds=CALL_SECONDS))
        except RPCError as error:
            # A missing namespace is NOT_FOUND too, and says nothing about this run.
            if error.status != RPCStatusCode.NOT_FOUND or "namespace" in error.message.lower():
                raise
        return None

    async def _start(self, run: Run, memo: dict[str, bool] | None = None) -> None:
        if first_step := await in_thread(make_way_for_workflow, run):
            sender = fairness_key(run.conversation.connector_id, run.question.actor_id)
            await start_workflow(self._client, run_id=run.id, sender=sender, first_step=first_step, memo=memo)
            if run.status != RunStatus.QUEUED:
                logger.warning("The run goes on in a new workflow, because its last one is gone")


def _older(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.filter(created_at__lt=Now() - HINT_TIME)


def _with_sender(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.select_related("conversation", "question").only(
        "status", "step", "step_execution", "conversation__connector_id", "question__actor_id"
    )
