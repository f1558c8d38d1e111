"""The Temporal side of a worker process."""

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from temporalio.client import Client
from temporalio.worker import (
    FixedSizeSlotSupplier,
    PollerBehaviorSimpleMaximum,
    UnsandboxedWorkflowRunner,
    Worker,
    WorkerTuner,
)

from apps.inference.transport import load_sdk
from apps.runtime.temporal.client import TEMPORAL_UNREACHABLE, connection_options
from apps.runtime.temporal.workflows import RetentionWorkflow, TurnWorkflow
from apps.runtime.turn.fence_watch import FenceWatch
from apps.runtime.worker.activities import HEARTBEAT_SECONDS, TurnActivities, erase_expired_bodies
from apps.runtime.worker.ahead import RunsAhead
from apps.runtime.worker.database_watch import DatabaseWatch
from apps.runtime.worker.offers import OfferTaker
from apps.runtime.worker.schedule import ensure_schedule, keep_schedule
from apps.runtime.worker.slots import MOST_ASKED_FOR, StepSlots
from apps.runtime.worker.summarizer import Summarizer
from apps.runtime.worker.sweeper import Sweeper
from apps.streaming.writer import Writer

logger = logging.getLogger(__name__)

RECONNECT_SECONDS = 2
# A worker that is short of CPU must leave workflow tasks with Temporal, which shares them out fairly. Here they wait
# in order of arrival, with their timeouts running: behind 20, a bystander lost a second.
WORKFLOW_TASKS_AT_ONCE = 8
# Each open request for one holds a slot too, and the rest are for eager starts.
WORKFLOW_POLLS = 4


async def run_turns(stopping: asyncio.Event) -> None:
    """Execute turns until `stopping` is set, and then until the steps in flight have finished."""
    client = await _connect(stopping)
    if client is None:
        return
    writer, fences, database = Writer(), FenceWatch(), DatabaseWatch()
    slots = StepSlots(settings.FORMATION_WORKER_CONCURRENCY, database)
    summarizer = Summarizer()
    turns = TurnActivities(writer, fences, database, summarizer, stopping)
    ahead = RunsAhead(client, slots, turns)
    worker = Worker(
        client,
        task_queue=settings.FORMATION_TASK_QUEUE,
        # Only a label, as workers are not versioned. The default hashes every loaded module, for half a second.
        build_id="formation",
        workflows=[TurnWorkflow, RetentionWorkflow],
        activities=[turns.advance, erase_expired_bodies],
        # A sandbox for each run would cost more than all that its workflow does. The replay tests use one.
        workflow_runner=UnsandboxedWorkflowRunner(),
        # Or Temporal would try for ever a history that cannot be replayed. The sweeper replaces a failed workflow.
        workflow_failure_exception_types=[Exception],
        tuner=WorkerTuner.create_composite(
            workflow_supplier=FixedSizeSlotSupplier(WORKFLOW_TASKS_AT_ONCE),
            activity_supplier=slots,
            # Neither kind is used.
            local_activity_supplier=FixedSizeSlotSupplier(1),
            nexus_supplier=FixedSizeSlotSupplier(1),
        ),
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(WORKFLOW_POLLS),
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(MOST_ASKED_FOR),
        graceful_shutdown_timeout=timedelta(seconds=settings.FORMATION_WORKER_GRACE_SECONDS),
        # The default sends a heartbeat only when four fifths of its timeout have passed.
        max_heartbeat_throttle_interval=timedelta(seconds=3 * HEARTBEAT_SECONDS),
        # How long a dead worker's workflows wait for it.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
    )
    async with asyncio.TaskGroup() as group:
        group.create_task(load_sdk())
        parts = (writer, fences, database, Sweeper(client, turns.runs_in_hand))
        loops = [group.create_task(part.run()) for part in parts]
        loops.append(group.create_task(keep_schedule(client)))
        async with worker:
            logger.info("Worker is polling task queue %s", settings.FORMATION_TASK_QUEUE)
            starting = group.create_task(OfferTaker(slots, ahead).run())
            await stopping.wait()
            group.create_task(summarizer.stop())
            starting.cancel()
            await asyncio.wait([starting])
            draining = group.create_task(ahead.drain())
        await draining
        for loop in loops:
            loop.cancel()


async def _connect(stopping: asyncio.Event) -> Client | None:
    options = connection_options()
    while not stopping.is_set():
        try:
            client = await Client.connect(**options)
            await ensure_schedule(client)
            return client
        except TEMPORAL_UNREACHABLE as error:
            logger.warning(
                "Waiting for Temporal at %s (%s). Check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE",
                options["target_host"],
                getattr(getattr(error, "status", None), "name", "no connection"),
            )
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), RECONNECT_SECONDS)
    return None
