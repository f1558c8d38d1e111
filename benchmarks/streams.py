"""Work on streams. Each function makes one run, and returns its figures by name."""

import asyncio
import gc
import json
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from statistics import median
from typing import TypeVar
from uuid import uuid4

from benchmarks.load import LAST_WORD, PATIENCE, Failed, Script, Watcher, play
from benchmarks.machine import cpu_meter, process_status
from benchmarks.peers.contenders import Peer
from benchmarks.product import Formation

T = TypeVar("T")
Figures = dict[str, float]

SETTLE_SECONDS = 0.5
OPENED_AT_ONCE = 16
# One whole period of heartbeats.
IDLE_SECONDS = 15


async def few_at_a_time(calls: Iterable[Awaitable[T]]) -> list[T]:
    room = asyncio.Semaphore(OPENED_AT_ONCE)

    async def make(call: Awaitable[T]) -> T:
        async with room:
            return await call

    return await asyncio.gather(*map(make, calls))


async def until(condition: Callable[[], bool]) -> None:
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.25)


def percentiles(seconds: Iterable[float]) -> Figures:
    ordered = sorted(seconds)
    return {f"p{rank} ms": 1000 * ordered[len(ordered) * rank // 100] for rank in (50, 99)}


async def stream(
    system: Formation | Peer,
    keys: Sequence[str],
    readers: int,
    script: Script,
    meanwhile: Callable[[], Awaitable[None]] | None = None,
) -> tuple[list[list[float]], Figures]:
    """Stream an answer in each conversation, all at once. Returns each reader's latencies, and the cost.

    Tokens begin when every reader is ready, and the provider ends no response before all have the last token. So
    this times streaming alone, and `turns` times a turn's start and end.
    """
    answers = {key: system.machine.provider.expect(script) for key in keys}
    watched = [key for key in keys for _ in range(readers)]
    async with asyncio.timeout(PATIENCE):
        await few_at_a_time(system.ask(key, answer.prompt) for key, answer in answers.items())
        await asyncio.gather(*(answer.requested for answer in answers.values()))
        watchers = await few_at_a_time(map(system.watch, watched))
        gc.collect()
        queries = await system.queries() if isinstance(system, Formation) else 0
        await asyncio.sleep(SETTLE_SECONDS)
        complete = asyncio.gather(*(watcher.sees(LAST_WORD) for watcher in watchers))
        cpu = cpu_meter(system.pids)
        await asyncio.gather(play(list(answers.values())), *([meanwhile()] if meanwhile else []))
        cost = cpu()
        await complete
    if isinstance(system, Formation):
        cost["queries"] = await system.queries() - queries
    for answer in answers.values():
        answer.finish()
    await asyncio.sleep(SETTLE_SECONDS)
    for watcher in watchers:
        watcher.close()
    if isinstance(system, Formation):
        await until(system.is_idle)
    pairs = zip(watchers, watched, strict=True)
    return [watcher.latencies(answers[key], system.text_of) for watcher, key in pairs], cost


async def latency(system: Formation | Peer, *, answers: int = 1, readers: int = 1, tokens: int) -> Figures:
    by_reader, cost = await stream(system, [uuid4().hex for _ in range(answers)], readers, Script(tokens))
    return percentiles(seconds for reader in by_reader for seconds in reader) | cost


async def long_answer(system: Formation) -> Figures:
    [seconds], _ = await stream(system, [uuid4().hex], 1, Script(400, width=512))
    return {"early ms": 1000 * median(seconds[:50]), "late ms": 1000 * median(seconds[-50:])}


async def snapshots(system: Formation, lengths: Sequence[int], tokens: int) -> Figures:
    """The database holds conversations of these lengths, the longest last."""

    async def milliseconds(key: int, expected: int, **fields: int) -> float:
        seconds = []
        for _ in range(7):
            started = time.monotonic()
            body = await system.snapshot(str(key), **fields)
            seconds.append(time.monotonic() - started)
        if len(json.loads(body)["messages"]) != expected:
            raise Failed("A snapshot lacks messages.")
        return 1000 * median(seconds)

    async def keep_taking() -> None:
        while not streaming.done():
            await system.snapshot(str(len(lengths)))

    figures = {}
    for key, (size, length) in enumerate(zip(("short", "long"), lengths, strict=True), 1):
        figures[f"{size} ms"] = await milliseconds(key, length)
        figures[f"{size}, limit 50, ms"] = await milliseconds(key, 50, limit=50)
    streaming = asyncio.create_task(latency(system, tokens=tokens))
    await keep_taking()
    return figures | {f"bystander {name}": streaming.result()[name] for name in ("p50 ms", "p99 ms")}


async def idle(system: Formation, subscriptions: int) -> Figures:
    """Each subscription has a conversation of its own, so that no two share a verdict. Needs a new process."""
    web = system.pids["web"]

    def held() -> Figures:
        connections = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s"
        return {
            "threads": process_status(web, "Threads"),
            "connections": system.machine.sql("postgres", connections, [system.database])[0][0],
        }

    async def open_all(keys: range) -> list[Watcher]:
        return await few_at_a_time(system.watch(str(key + 1), cursor=1) for key in keys)

    first = subscriptions // 10
    memory = process_status(web, "VmRSS")
    watchers = await open_all(range(first))
    before = held()
    started = time.monotonic()
    watchers += await open_all(range(first, subscriptions))
    opening = {"opened a second": (subscriptions - first) / (time.monotonic() - started)}
    cpu = cpu_meter(system.pids)
    await asyncio.sleep(IDLE_SECONDS)
    figures = cpu() | {"KB each": (process_status(web, "VmRSS") - memory) / subscriptions} | opening
    figures |= held() | {f"{name} at a tenth": number for name, number in before.items()}
    if any(watcher.closed for watcher in watchers):
        raise Failed("An idle subscription ended.")
    for watcher in watchers:
        watcher.close()
    return figures


async def soak(system: Formation, minutes: float, answers: int) -> list[str]:
    """Answer after answer in the same conversations. Returns a table of what the busy tables hold."""
    tables = ("streaming_event", "streaming_draftchunk", "streaming_feed", "streaming_draft")
    sizes = "SELECT pg_total_relation_size(relid), n_dead_tup FROM pg_stat_user_tables WHERE relname = %s"
    lines = [f"| Minute | Events | {' | '.join(tables)} |", "|---" * (len(tables) + 2) + "|"]
    keys, script, started = [uuid4().hex for _ in range(answers)], Script(1000), time.monotonic()
    while (elapsed := time.monotonic() - started) < 60 * minutes:
        await stream(system, keys, 1, script)
        if (minute := (time.monotonic() - started) // 60) > elapsed // 60:
            [(events,)] = system.machine.sql(system.database, "SELECT sum(head) FROM streaming_feed")
            held = (system.machine.sql(system.database, sizes, [table])[0] for table in tables)
            cells = " | ".join(f"{size / 1e6:.1f} MB, {dead:,} dead" for size, dead in held)
            lines.append(f"| {minute:.0f} | {events:,} | {cells} |")
    return lines
