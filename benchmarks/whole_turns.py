"""Turns as a user has them, timed from Send, on any agent server. Each function makes one run."""

import asyncio
import gc
import math
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from statistics import median

from benchmarks.chats import Chat, Server
from benchmarks.load import PATIENCE, TOKEN_SECONDS, Answer, Failed, Script, ToolCall, after
from benchmarks.machine import cpu_seconds, megabytes
from benchmarks.streams import SETTLE_SECONDS, Figures, few_at_a_time, percentiles
from benchmarks.tool_server import LOOK_UP, LOOKED_UP
from benchmarks.turns import PAUSE_SECONDS, SHORT

_HANDOFF: ToolCall = ("begin_answer", {})
MOST_LAG_MS = 250
# Five halvings of this range, by ratio, leave the answer within 14%.
FEWEST_USERS, MOST_USERS, PROBES = 4, 256, 5


@dataclass
class Turn:
    answer: Answer
    sent_at: float
    over_at: float
    read_at: list[float] = field(default_factory=list)
    """When the user had each token."""


@dataclass
class User:
    server: Server
    chat: Chat
    number: int
    turns: list[Turn] = field(default_factory=list)

    async def send(
        self,
        script: Script,
        respond: Callable[[Answer], None] = Answer.play_alone,
        *,
        calls: Sequence[ToolCall] = (),
        delay: float = 0,
    ) -> None:
        answer = self.server.machine.provider.expect(script, calls, delay)
        answer.requested.add_done_callback(lambda _: after(delay, respond, answer))
        async with asyncio.timeout(PATIENCE):
            sent_at = time.monotonic()
            await self.chat.turn(answer.prompt)
        self.turns.append(Turn(answer, sent_at, time.monotonic()))
        if not answer.requested.done():
            raise Failed("A turn ended before the provider was asked for its answer.")
        if LOOK_UP in calls and LOOKED_UP.encode() not in answer.after_prompt:
            raise Failed("The provider was not given the tool's result.")

    def check_replies(self) -> None:
        for turn, pieces in zip(self.turns, self.chat.replies(), strict=True):
            turn.read_at = turn.answer.read_times(pieces) or []
            if not turn.read_at:
                self.server.on_wrong_text()


async def _run(
    server: Server, count: int, behave: Callable[[User], Awaitable[None]], *, with_tool: bool = False
) -> tuple[list[Turn], float, Figures]:
    """Returns the turns whose text was right, how many turns ended a second, and the cost."""
    chats = await few_at_a_time(server.open_chat(with_tool=with_tool) for _ in range(count))
    users = [User(server, chat, number) for number, chat in enumerate(chats)]
    gc.collect()
    await asyncio.sleep(SETTLE_SECONDS)
    before = {name: cpu_seconds(pid) for name, pid in server.pids.items()}
    started, load_before = time.monotonic(), time.process_time()
    await asyncio.gather(*map(behave, users))
    seconds, load = time.monotonic() - started, time.process_time() - load_before
    # What a server does after it has told the user is part of the turn's cost.
    await asyncio.sleep(SETTLE_SECONDS)
    turns = [turn for user in users for turn in user.turns]
    cpu = {name: 1000 * (cpu_seconds(pid) - before[name]) / len(turns) for name, pid in server.pids.items()}
    memory = {name: megabytes(pid) for name, pid in server.pids.items()}
    for user in users:
        user.chat.close()
        user.check_replies()
    if not (right := [turn for turn in turns if turn.read_at]):
        raise Failed("No reader's text was the provider's.")
    cost = {"turns": len(turns), "with wrong text": len(turns) - len(right)}
    by_process = _itemised("CPU ms a turn", cpu) | _itemised("MB", memory)
    return right, len(turns) / seconds, cost | by_process | {"load CPU %": 100 * load / seconds}


def _itemised(unit: str, by_process: Figures) -> Figures:
    return {unit: sum(by_process.values())} | {f"{unit}, {name}": part for name, part in by_process.items()}


def _waits(turns: list[Turn]) -> Figures:
    first = percentiles(turn.read_at[0] - turn.sent_at for turn in turns)
    lag = percentiles(
        read_at - written_at
        for turn in turns
        for read_at, written_at in zip(turn.read_at, turn.answer.written_at, strict=True)
    )
    return {f"first token {rank}": first[rank] for rank in first} | {f"lag {rank}": lag[rank] for rank in lag}


async def idle(
    server: Server, count: int, *, with_tool: bool = False, calls_it: bool = True, delay: float = 0
) -> Figures:
    """The provider takes `delay` seconds over each request."""
    calls = [LOOK_UP] * calls_it + [_HANDOFF] * server.hands_off if with_tool else []

    async def behave(user: User) -> None:
        for _ in range(count):
            await user.send(SHORT, calls=calls, delay=delay)
            await asyncio.sleep(PAUSE_SECONDS)

    turns, _, cost = await _run(server, 1, behave, with_tool=with_tool)
    moments: dict[str, Callable[[Turn], float]] = {
        "provider asked ms": lambda turn: turn.answer.requested.result(),
        "first token ms": lambda turn: turn.read_at[0],
        "last word ms": lambda turn: turn.read_at[-1],
        "turn over ms": lambda turn: turn.over_at,
    }
    return {
        name: 1000 * median(at(turn) - turn.sent_at for turn in turns) for name, at in moments.items()
    } | cost


async def short(server: Server, *, users: int, turns: int) -> Figures:
    async def behave(user: User) -> None:
        for _ in range(turns):
            await user.send(SHORT, Answer.finish)

    _, rate, cost = await _run(server, users, behave)
    return {"a second": rate} | cost


async def chat(server: Server, *, users: int, tokens: int, seconds: float) -> Figures:
    """Users join evenly over the length of one answer. Each sends again at once, until `seconds` have passed."""
    script = Script(tokens)

    async def behave(user: User) -> None:
        deadline = time.monotonic() + seconds
        await asyncio.sleep(tokens * TOKEN_SECONDS * user.number / users)
        await user.send(script)
        while time.monotonic() < deadline:
            await user.send(script)

    turns, rate, cost = await _run(server, users, behave)
    return _waits(turns) | {"a second": rate} | cost


async def most_users(server: Server, *, tokens: int, seconds: float, scale: float) -> Figures:
    """The most that were seen to chat with a p99 lag under the limit, or 0. No count is tried twice."""
    low, high = FEWEST_USERS * scale, MOST_USERS * scale
    tried: dict[int, Figures] = {}
    for _ in range(PROBES):
        middle = math.sqrt(low * high)
        if (users := math.ceil(middle)) not in tried:
            tried[users] = await chat(server, users=users, tokens=tokens, seconds=seconds)
            print(f"  {users} users: lag p99 {tried[users]['lag p99 ms']:.0f} ms", file=sys.stderr)
        low, high = (middle, high) if tried[users]["lag p99 ms"] < MOST_LAG_MS else (low, middle)
    passed = [users for users in tried if tried[users]["lag p99 ms"] < MOST_LAG_MS]
    failed = tried.keys() - passed
    # A server could keep its lag low by making turns wait, so the first token is shown too.
    shown = ("lag p99 ms", "first token p99 ms", "a second", "with wrong text") if passed else ()
    return (
        {"users": max(passed, default=0)}
        | ({"fewest users that missed": min(failed)} if failed else {})
        | {name: tried[max(passed)][name] for name in shown}
    )


async def rush(server: Server, *, users: int, tokens: int) -> Figures:
    script = Script(tokens)
    turns, _, cost = await _run(server, users, lambda user: user.send(script))
    return _waits(turns) | cost
