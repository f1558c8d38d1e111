"""How often Formation waits for Postgres in a turn, counted on the wire."""

import asyncio
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from uuid import uuid4

from apps.devstack.services import HOST
from benchmarks.load import PATIENCE
from benchmarks.machine import Machine
from benchmarks.product import Formation, formation
from benchmarks.streams import SETTLE_SECONDS, Figures
from benchmarks.turns import PAUSE_SECONDS, SHORT

# Two rounds of the sweeper, which is the slowest of the frequent polls.
BACKGROUND_SECONDS = 4
_HEADER = struct.Struct("!cI")
_READY_FOR_QUERY = b"Z"


class Relay(ThreadingTCPServer):
    """Postgres ends each answer by saying that it is ready for a query, so BEGIN and COMMIT count too."""

    daemon_threads = True

    def __init__(self, postgres_port: int) -> None:
        super().__init__((HOST, 0), _Connection)
        self.postgres_port = postgres_port
        self.round_trips = 0
        self.counting = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Connection(BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection((HOST, self.server.postgres_port)) as postgres:
            for end in (postgres, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_on_queries, args=(postgres,), daemon=True).start()
            with postgres.makefile("rb") as answers:
                while len(header := answers.read(_HEADER.size)) == _HEADER.size:
                    kind, length = _HEADER.unpack(header)
                    with self.server.counting:
                        self.server.round_trips += kind == _READY_FOR_QUERY
                    self.request.sendall(header + answers.read(length - 4))

    def _pass_on_queries(self, postgres: socket.socket) -> None:
        with suppress(OSError):
            while data := self.request.recv(65536):
                postgres.sendall(data)
        with suppress(OSError):
            postgres.shutdown(socket.SHUT_RDWR)


@contextmanager
def relayed_formation(machine: Machine) -> Iterator[tuple[Formation, dict[str, Relay]]]:
    with Relay(machine.postgres.port) as web, Relay(machine.postgres.port) as worker:
        relays = {"web": web, "worker": worker}
        ports = {name: relay.server_address[1] for name, relay in relays.items()}
        with formation(machine, postgres_ports=ports) as product:
            yield product, relays


async def count(product: Formation, relays: dict[str, Relay], turns: int) -> Figures:
    """For a later message of a conversation, answered at once with no tools. First unwatched, then with a reader."""
    key = uuid4().hex
    await _turn(product, key)
    alone = await _per_turn(product, relays, key, turns)
    reader = await product.watch(key)
    watched = await _per_turn(product, relays, key, turns)
    reader.close()
    return alone | {f"with a reader: {name}": figure for name, figure in watched.items()}


async def _per_turn(product: Formation, relays: dict[str, Relay], key: str, turns: int) -> Figures:
    """Less the polling that goes on in as long a time with no turn."""

    def now() -> tuple[float, dict[str, int]]:
        return time.monotonic(), {name: relay.round_trips for name, relay in relays.items()}

    await asyncio.sleep(SETTLE_SECONDS)
    began, at_first = now()
    await asyncio.sleep(BACKGROUND_SECONDS)
    rested, before = now()
    for _ in range(turns):
        await _turn(product, key)
    await asyncio.sleep(SETTLE_SECONDS)
    ended, after = now()
    polls = {name: (before[name] - at_first[name]) / (rested - began) for name in relays}
    parts = {name: (after[name] - before[name] - polls[name] * (ended - rested)) / turns for name in relays}
    return {
        "round trips": sum(parts.values()),
        **{f"round trips, {name}": part for name, part in parts.items()},
        "idle round trips a second": sum(polls.values()),
    }


async def _turn(product: Formation, key: str) -> None:
    answer = product.machine.provider.expect(SHORT)
    async with asyncio.timeout(PATIENCE):
        await product.ask(key, answer.prompt)
        await answer.requested
        answer.finish()
        await asyncio.sleep(PAUSE_SECONDS)
        while not product.is_idle():
            await asyncio.sleep(PAUSE_SECONDS)
