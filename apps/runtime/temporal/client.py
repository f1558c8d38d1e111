"""Reaching Temporal. Whatever is asked of it here is already committed, and the sweeper repeats what is lost."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from datetime import timedelta
from functools import cache, partial
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings
from django.utils.crypto import salted_hmac
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.common import Priority, WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.service import GrpcCompression, RPCError

from apps.runtime.temporal.workflows import TURN, WAKE

logger = logging.getLogger(__name__)

T = TypeVar("T")

CALL_SECONDS = 3
# Connecting raises a bare RuntimeError.
TEMPORAL_UNREACHABLE = (RPCError, RuntimeError, TimeoutError)
# A worker polls at least once a minute, and Temporal lists a dead one for five.
POLLER_SILENCE_SECONDS = 75


def connection_options() -> dict[str, Any]:
    # Messages hold only ids, so compressing them costs both sides more than it saves.
    return {
        "target_host": "localhost:7233",
        "grpc_compression": GrpcCompression.NONE,
        **ClientConfig.load_client_connect_config(),
    }


def workflow_id(run_id: UUID) -> str:
    return f"turn-{run_id}"


def fairness_key(connector_id: UUID, actor_id: str) -> str:
    """Temporal shares out waiting work by this. It stores the key, so it is a digest and not the actor's id."""
    return salted_hmac("formation.fairness", f"{connector_id}{actor_id}", algorithm="sha256").hexdigest()[:16]


async def start_workflow(
    client: Client,
    *,
    run_id: UUID,
    sender: str,
    eagerly: bool = False,
    first_step: int = 1,
    memo: dict[str, bool] | None = None,
) -> None:
    """Safe to repeat at any time: a workflow for a finished run does nothing.

    `eagerly` asks that the client's own worker get the workflow at once. A Temporal with that turned off queues it.
    """
    await client.start_workflow(
        TURN,
        args=[str(run_id), first_step],
        id=workflow_id(run_id),
        task_queue=settings.FORMATION_TASK_QUEUE,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        priority=Priority(fairness_key=sender),
        memo=memo,
        request_eager_start=eagerly,
        rpc_timeout=timedelta(seconds=CALL_SECONDS),
    )


async def signal_workflow(client: Client, *, run_id: UUID) -> None:
    await client.get_workflow_handle(workflow_id(run_id)).signal(
        WAKE, rpc_timeout=timedelta(seconds=CALL_SECONDS)
    )


def queue_turn(run_id: UUID, *, sender: str) -> None:
    """Returns at once and never raises, from any thread."""
    _caller().hint(partial(start_workflow, run_id=run_id, sender=sender))


def wake_turn(run_id: UUID) -> None:
    """End the run's wait for a retry or an approval. Returns at once and never raises."""
    _caller().hint(partial(signal_workflow, run_id=run_id))


def count_pollers() -> int | None:
    """How many workers are asking for work, or None if Temporal cannot be reached."""

    async def count(client: Client) -> int:
        request = DescribeTaskQueueRequest(
            namespace=client.namespace,
            task_queue=TaskQueue(name=settings.FORMATION_TASK_QUEUE),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        queue = await client.workflow_service.describe_task_queue(request)
        return sum(
            time.time() - poller.last_access_time.seconds < POLLER_SILENCE_SECONDS for poller in queue.pollers
        )

    try:
        return _caller().call(count).result()
    except TEMPORAL_UNREACHABLE:
        return None


class _Caller:
    """A client on a thread of its own, so that views and transactions can call it without waiting."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        threading.Thread(target=self._loop.run_forever, name="temporal", daemon=True).start()

    def call(self, request: Callable[[Client], Awaitable[T]]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(self._call(request), self._loop)

    def hint(self, request: Callable[[Client], Awaitable[None]]) -> None:
        def report(call: Future[None]) -> None:
            if error := call.exception():
                logger.info(
                    "Temporal did not take a hint (%s). The sweeper will repeat it", type(error).__name__
                )

        self.call(request).add_done_callback(report)

    async def _call(self, request: Callable[[Client], Awaitable[T]]) -> T:
        async with asyncio.timeout(CALL_SECONDS):
            async with self._connecting:
                self._client = self._client or await Client.connect(**connection_options())
            return await request(self._client)


_caller = cache(_Caller)
