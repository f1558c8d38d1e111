"""The floor under a turn: a worker whose workflow runs one activity that does nothing.

python -m benchmarks.bare_workflow ADDRESS
"""

import asyncio
import sys
import time
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

QUEUE = "bare"


@activity.defn
async def tell_time() -> float:
    return time.monotonic()


@workflow.defn
class Bare:
    @workflow.run
    async def run(self) -> float:
        return await workflow.execute_activity(tell_time, start_to_close_timeout=timedelta(minutes=1))


async def work(address: str) -> None:
    await Worker(
        await Client.connect(address), task_queue=QUEUE, workflows=[Bare], activities=[tell_time]
    ).run()


if __name__ == "__main__":
    asyncio.run(work(sys.argv[1]))
