"""No transaction spans Postgres and Temporal. Each worker makes up for the hints and workflows that were lost."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from apps.conversations.models import ACTIVE, UNFINISHED, Confirmation, Run, RunStatus
from apps.runtime.actions import fail_orphan
from apps.runtime.models import Approval, ToolCall
from apps.runtime.temporal.client import CALL_SECONDS, signal_workflow, start_workflow, workflow_id
from apps.runtime.turn.fence_watch import FenceWatch
from formation.database import UNREACHABLE, in_thread
from formation.logs import log_ids

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2
# Bounds the calls to Temporal. The next sweep goes on from where this one stopped.
RUNS_PER_SWEEP = 200
# A younger run most likely has its hint on the way.
HINT_TIME = timedelta(seconds=1)


class Sweeper:
    def __init__(self, client: Client, fences: FenceWatch) -> None:
        self._client = client
        self._fences = fences
        self._swept_to: dict[str, UUID] = {}

    async def run(self) -> None:
        while True:
            try:
                await self._each(_queued_at_the_front(), self._start)
                await self._each(_decided(), self._signal)
                await self._each(_started().exclude(pk__in=self._fences.run_ids), self._close_if_orphaned)
            except (RPCError, *UNREACHABLE) as error:
                logger.warning("A sweep was cut short (%s)", type(error).__name__)
            await asyncio.sleep(SWEEP_SECONDS)

    async def _each(self, runs: QuerySet[Run], visit: Callable[[Run], Awaitable[None]]) -> None:
        after = self._swept_to.pop(visit.__name__, UUID(int=0))
        page: list[Run] = await in_thread(list, runs.filter(pk__gt=after).order_by("pk")[:RUNS_PER_SWEEP])
        if len(page) == RUNS_PER_SWEEP:
            self._swept_to[visit.__name__] = page[-1].pk
        for run in page:
            with log_ids(run_id=run.id, conversation_id=run.conversation_id):
                await visit(run)

    async def _start(self, run: Run) -> None:
        await start_workflow(self._client, run_id=run.id)

    async def _signal(self, run: Run) -> None:
        try:
            await signal_workflow(self._client, run_id=run.id)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise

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
    ahead = Run.objects.filter(
        conversation=OuterRef("conversation"), number__lt=OuterRef("number"), status__in=UNFINISHED
    )
    return Run.objects.filter(~Exists(ahead), status=RunStatus.QUEUED, created_at__lt=Now() - HINT_TIME)


def _decided() -> QuerySet[Run]:
    over = Q(Q(decided_at__lt=Now() - HINT_TIME) | Q(expires_at__lt=Now()), run=OuterRef("pk"))
    approvals = Approval.objects.filter(over, call__status=ToolCall.Status.PENDING)
    # A confirmed call that has gone on to an operator was heeded.
    unmoved = ToolCall.objects.filter(pk=OuterRef("call_id"), status=ToolCall.Status.PENDING, approval=None)
    confirmations = Confirmation.objects.filter(over, Exists(unmoved))
    return Run.objects.filter(Exists(approvals) | Exists(confirmations), status=RunStatus.WAITING_INPUT)


def _started() -> QuerySet[Run]:
    return Run.objects.filter(status__in=ACTIVE, created_at__lt=Now() - HINT_TIME)
