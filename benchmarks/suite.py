"""Which processes each row needs, and in what order they run. Only one contender is up at a time."""

import json
import os
import sys
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial

from benchmarks import imports, photos, round_trips, streams, summaries, turns, uploads, whole_turns
from benchmarks.backfill import SHAPE
from benchmarks.chats import FormationServer, Server, formation_server
from benchmarks.machine import Machine
from benchmarks.peers.aegra import AEGRA, AEGRA_TWICE, aegra
from benchmarks.peers.contenders import PEERS, Peer, peer
from benchmarks.product import (
    DAPHNE,
    LABEL,
    NO_HINTS,
    REMARKS,
    STREAM_CODE,
    UVICORN,
    WITH_LABEL,
    WITH_REMARKS,
    Formation,
    formation,
    seed,
)
from benchmarks.report import BARE, EARLY, EMPTY, LARGE, LATE, LONG, Runs
from benchmarks.streams import Figures
from benchmarks.tool_server import tool_server

WHOLE_TURNS = {
    "first": "Whole turns, idle: from Send, with 10 tokens at 50 a second",
    "tool": "Whole turns, idle: the same after one tool call",
    "unneeded": "Whole turns, idle: an agent with a tool that it does not need, and a provider that takes 300 ms",
    "needed": "Whole turns, idle: the same after one call",
    "short": "Whole turns: 16 users, with 10 tokens at once",
    "chat": "Whole turns: 50 users chatting without pause, with 200 tokens at 50 a second",
    "rush": "Whole turns: 50 users who all send at one moment, with 200 tokens at 50 a second",
    "users": "Whole turns: the most users chatting with a p99 lag under 250 ms, searched for once",
    "trips": "Whole turns: round trips to Postgres for a simple one, counted once",
}
ROWS = {
    **WHOLE_TURNS,
    "one": "1 answer, 1 reader",
    "many": "100 answers at once, their turns already started",
    "code": "The same 100 answers, with Stream code too off and on in turn",
    "readers": "1 answer, 200 readers: one actor's 200 tabs, with the stream caps raised",
    "crowd": "300 answers at once on one worker, their turns already started",
    "idle": "10,000 idle subscriptions in one process",
    "start": "Accepted message to provider request, idle",
    "turns": "Short turns completed a second",
    "late": "A delta late in a 200 KB answer",
    "snapshot": "Snapshots of 1,000 and 10,000 messages",
    "uploads": "Twenty 10 MiB uploads at once",
    "photos": "Twenty users send three 4 MiB photos each, and five ask another agent in text",
    "import": "Importing 100,000 messages into 1,000 conversations",
    "history": "A turn in a 10,000-message conversation, and in a database of 1,000,000",
    "summary": "Turn 3,000 beside turn 30, with summaries",
}
TOKENS = 200
CHAT_SECONDS = 12
PROBE_SECONDS = 8
PROVIDER_SECONDS = 0.3
# These are slow, and repeating them would add more minutes than knowledge.
RUN_ONCE = {
    "users": (DAPHNE, AEGRA, AEGRA_TWICE),
    "trips": (DAPHNE,),
    "many": (NO_HINTS,),
    "readers": (NO_HINTS,),
    "crowd": (DAPHNE, UVICORN),
    "idle": (UVICORN,),
}


@dataclass
class Suite:
    machine: Machine
    rows: Collection[str]
    repeats: int
    scale: float
    runs: Runs = field(default_factory=dict)

    async def run(self, *, with_peers: bool) -> None:
        if self._wants(*WHOLE_TURNS.keys() - {"trips"}):
            await self._servers(with_peers=with_peers)
        if self._wants("trips"):
            with round_trips.relayed_formation(self.machine) as relayed:
                await self._measure("trips", DAPHNE, partial(round_trips.count, *relayed, self._sized(20)))
        for name in PEERS if with_peers and self._wants("one", "many", "readers") else ():
            with peer(self.machine, name) as system:
                await self._latencies(name, system, ["one", "readers", "many"])
        for variant, rows in [
            (DAPHNE, ["one", "readers", "late", "many", "crowd"]),
            (UVICORN, ["one", "readers", "many", "crowd"]),
            (NO_HINTS, ["one", "readers", "many"]),
        ]:
            if self._wants(*rows):
                with formation(self.machine, variant) as product:
                    await self._latencies(variant, product, rows)
        if self._wants("code"):
            await self._both_guards()
        if self._wants("start", "turns", "history"):
            await self._turns()
        if self._wants("snapshot", "history"):
            await self._long_conversations()
        if self._wants("history"):
            await self._large_database()
        if self._wants("summary"):
            await self._summaries()
        if self._wants("idle"):
            await self._idle()
        for variant in (DAPHNE, UVICORN):
            await self._measure("uploads", variant, partial(self._uploads, variant))
        await self._measure("photos", DAPHNE, self._photos)
        await self._measure("import", DAPHNE, self._import)

    def _wants(self, *rows: str) -> bool:
        return any(row in self.rows for row in rows)

    def _sized(self, number: int) -> int:
        return max(2, round(number * self.scale))

    async def _measure(self, row: str, who: str, once: Callable[[], Awaitable[Figures]]) -> None:
        if row not in self.rows:
            return
        for _ in range(1 if who in RUN_ONCE.get(row, ()) else self.repeats):
            self._record(row, who, await once())

    def _record(self, row: str, who: str, figures: Figures) -> None:
        figures = figures | {"load average": os.getloadavg()[0]}
        self.runs.setdefault(row, {}).setdefault(who, []).append(figures)
        (self.machine.folder / "runs.json").write_text(json.dumps(self.runs))
        listed = ", ".join(f"{name} {figure:.1f}" for name, figure in figures.items())
        print(f"{row}, {who}: {listed}", file=sys.stderr, flush=True)

    async def _servers(self, *, with_peers: bool) -> None:
        idle, busy = ["first", "tool", "unneeded", "needed"], ["short", "chat", "rush", "users"]
        with tool_server(self.machine) as tools_url:
            await self._whole_turns(DAPHNE, formation_server(self.machine, tools_url), idle + busy)
            if with_peers:
                await self._whole_turns(AEGRA, aegra(self.machine, tools_url, instances=1), idle + busy)
                # One instance can use only one core, where Formation's processes use more.
                await self._whole_turns(AEGRA_TWICE, aegra(self.machine, tools_url, instances=2), busy)

    async def _whole_turns(self, who: str, starting: AbstractContextManager[Server], rows: list[str]) -> None:
        if not self._wants(*rows):
            return
        # So that its memory holds nothing of the last contender's.
        self.machine.postgres.stop()
        self.machine.postgres.start()
        with starting as server:
            crowd = {"users": self._sized(50), "tokens": self._sized(TOKENS)}
            work = {
                "first": partial(whole_turns.idle, server, self._sized(10)),
                "tool": partial(whole_turns.idle, server, self._sized(10), with_tool=True),
                "short": partial(whole_turns.short, server, users=16, turns=self._sized(6)),
                "chat": partial(whole_turns.chat, server, **crowd, seconds=CHAT_SECONDS * self.scale),
                "rush": partial(whole_turns.rush, server, **crowd),
                "users": partial(
                    whole_turns.most_users,
                    server,
                    tokens=crowd["tokens"],
                    seconds=PROBE_SECONDS * self.scale,
                    scale=self.scale,
                ),
            }
            # Opens pools, makes plans, and loads what is imported late.
            await whole_turns.short(server, users=self._sized(16), turns=2)
            if "tool" in rows and self._wants("tool"):
                await whole_turns.idle(server, 3, with_tool=True)
            for row in rows:
                if row in work:
                    await self._measure(row, who, work[row])
                elif self._wants(row):
                    await self._with_a_slow_provider(row, who, server)

    async def _with_a_slow_provider(self, row: str, who: str, server: Server) -> None:
        ways = {who: server}
        if isinstance(server, FormationServer):
            connectors = {REMARKS: WITH_REMARKS, LABEL: WITH_LABEL}
            ways = {way: replace(server, connector_with_tools=each) for way, each in connectors.items()}
        for way, each in ways.items():
            work = partial(whole_turns.idle, each, with_tool=True, calls_it=row == "needed")
            await work(2)
            await self._measure(row, way, partial(work, self._sized(7), delay=PROVIDER_SECONDS))

    async def _latencies(self, who: str, system: Formation | Peer, rows: list[str]) -> None:
        latency = partial(streams.latency, system, tokens=self._sized(TOKENS))
        work = {
            "one": latency,
            "readers": partial(latency, readers=self._sized(200)),
            "many": partial(latency, answers=self._sized(100)),
            "crowd": partial(latency, answers=self._sized(300)),
            "late": partial(streams.long_answer, system),
        }
        # Opens pools, makes plans and warms Node's compiler.
        await latency(answers=self._sized(20), tokens=50)
        for row in rows:
            await self._measure(row, who, work[row])

    async def _both_guards(self) -> None:
        """The machine drifts by more than the difference, so they alternate in the same processes."""
        with formation(self.machine) as product:
            latency = partial(streams.latency, product, answers=self._sized(100), tokens=self._sized(TOKENS))
            await latency()
            for who in [DAPHNE, STREAM_CODE, STREAM_CODE, DAPHNE] * 2 * self.repeats:
                switch = "UPDATE connectors_connector SET stream_code = %s"
                self.machine.sql(product.database, switch, [who == STREAM_CODE])
                self._record("code", who, await latency())

    async def _single_turns(self, row: str, who: str, product: Formation, key: str = "") -> None:
        if row in self.rows:
            await turns.one_at_a_time(product, 8, key)
            await self._measure(row, who, partial(turns.one_at_a_time, product, self._sized(15), key))

    async def _turns(self) -> None:
        with formation(self.machine) as product:
            await self._single_turns("history", EMPTY, product)
            await self._single_turns("start", DAPHNE, product)
            async with turns.bare_worker(product) as client:
                await self._measure("start", BARE, partial(turns.bare_one_at_a_time, client, self._sized(15)))
                await self._measure("turns", BARE, partial(turns.bare_throughput, client, self._sized(160)))
            await self._measure("turns", DAPHNE, partial(turns.throughput, product, self._sized(96)))

    async def _long_conversations(self) -> None:
        lengths = [max(50, 2 * self._sized(half)) for half in (500, 5000)]
        with formation(self.machine, database=seed(self.machine, "long", lengths)) as product:
            take = partial(streams.snapshots, product, lengths, self._sized(TOKENS))
            await self._measure("snapshot", DAPHNE, take)
            await self._single_turns("history", LONG, product, key=str(len(lengths)))

    async def _summaries(self) -> None:
        lengths = [2 * 30, 2 * max(self._sized(3000), 200)]
        with formation(self.machine, database=seed(self.machine, "summaries", lengths)) as product:
            caught_up = await summaries.catch_up(product, key="2")
            await turns.one_at_a_time(product, 4, "1")
            for _ in range(self.repeats):
                self._record("summary", EARLY, await summaries.turns_in(product, "1", self._sized(10)))
                self._record(
                    "summary", LATE, await summaries.turns_in(product, "2", self._sized(10)) | caught_up
                )

    async def _large_database(self) -> None:
        lengths = [length for length, count in SHAPE.items() for _ in range(round(10 * count * self.scale))]
        database = f"large_{sum(lengths)}"
        if not self.machine.has_database(database):
            print(f"Loading {sum(lengths):,} messages.", file=sys.stderr)
            seed(self.machine, database, lengths)
        with formation(self.machine, database=database) as product:
            await self._single_turns("history", LARGE, product)

    async def _idle(self) -> None:
        subscriptions = self._sized(10_000)
        database = seed(self.machine, "idle", [2] * subscriptions)

        async def in_a_new_process(variant: str) -> Figures:
            with formation(self.machine, variant, database, web_only=True) as product:
                return await streams.idle(product, subscriptions)

        for variant in (DAPHNE, UVICORN):
            await self._measure("idle", variant, partial(in_a_new_process, variant))

    async def _uploads(self, variant: str) -> Figures:
        with formation(self.machine, variant) as product:
            return await uploads.at_once(product, self._sized(20))

    async def _photos(self) -> Figures:
        with formation(self.machine) as product:
            return await photos.at_once(product, self._sized(20))

    async def _import(self) -> Figures:
        with formation(self.machine) as product:
            return await imports.beside_an_answer(product, self._sized(1000))
