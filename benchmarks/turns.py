"""Work on whole turns. Each function makes one run, and returns its figures by name."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from statistics import median
from uuid import uuid4

from temporalio.client import Client

from benchmarks.bare_workflow import QUEUE, Bare
from benchmarks.load import PATIENCE, Script, Watcher
from benchmarks.machine import cpu_meter
from benchmarks.product import Formation
from benchmarks.streams import Figures

SHORT = Script(10)
AT_ONCE = 16
# Lets the work that follows a reply finish, so that the next turn finds the system idle.
PAUSE_SECONDS = 0.1


async def _turn(system: Formation, key: str, watcher: Watcher) -> Figures:
    answer, completed = system.machine.provider.expect(SHORT), watcher.sees('"completed"')
    answer.requested.add_done_callback(lambda _: answer.finish())
    async with asyncio.timeout(PATIENCE):
        sent = time.monotonic()
        await system.ask(key, answer.prompt)
        accepted = time.monotonic()
        return {
            "sent to accepted ms": 1000 * (accepted - sent),
            "accepted to request ms": 1000 * (await answer.requested - accepted),
            "whole turn ms": 1000 * (await completed - sent),
        }


async def _medians(one: Callable[[], Awaitable[Figures]], count: int) -> Figures:
    samples = []
    for _ in range(count):
        samples.append(await one())
        await asyncio.sleep(PAUSE_SECONDS)
    return {name: median(sample[name] for sample in samples) for name in samples[0]}


async def one_at_a_time(system: Formation, count: int, key: str = "") -> Figures:
    """Turns in this conversation, or else each in a new one."""

    async def turn() -> Figures:
        conversation = key or uuid4().hex
        watcher = await system.watch(conversation)
        figures = await _turn(system, conversation, watcher)
        watcher.close()
        return figures

    return await _medians(turn, count)


async def _a_second(one_after_another: Callable[[int], Awaitable[None]], count: int) -> float:
    started, each = time.monotonic(), -(-count // AT_ONCE)
    await asyncio.gather(*(one_after_another(each) for _ in range(AT_ONCE)))
    return each * AT_ONCE / (time.monotonic() - started)


async def throughput(system: Formation, count: int) -> Figures:
    async def converse(turns: int) -> None:
        key = uuid4().hex
        watcher = await system.watch(key)
        for _ in range(turns):
            await _turn(system, key, watcher)
        watcher.close()

    cpu = cpu_meter(system.pids)
    return {"a second": await _a_second(converse, count)} | cpu()


@asynccontextmanager
async def bare_worker(system: Formation) -> AsyncIterator[Client]:
    command = [sys.executable, "-m", "benchmarks.bare_workflow", system.temporal.address]
    with system.machine.process("bare", command, {}):
        client = await Client.connect(system.temporal.address)
        await bare_throughput(client, AT_ONCE)
        yield client


async def _bare(client: Client) -> Figures:
    async with asyncio.timeout(PATIENCE):
        started = time.monotonic()
        reached = await client.execute_workflow(Bare.run, id=uuid4().hex, task_queue=QUEUE)
    return {"start to activity ms": 1000 * (reached - started)}


async def bare_one_at_a_time(client: Client, count: int) -> Figures:
    return await _medians(lambda: _bare(client), count)


async def bare_throughput(client: Client, count: int) -> Figures:
    async def repeat(times: int) -> None:
        for _ in range(times):
            await _bare(client)

    return {"a second": await _a_second(repeat, count)}
