"""Aegra, the open LangGraph server, in its production mode: runs go through Redis, and their state to Postgres."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from pathlib import Path

from apps.devstack.binaries import Bundle, fetch
from apps.devstack.services import HOST, free_port, is_listening
from benchmarks.chats import Chat, Server
from benchmarks.load import Piece, Watcher, http_request
from benchmarks.machine import Machine
from benchmarks.peers.collector import collector_settings
from benchmarks.peers.installing import environment, redis

AEGRA, AEGRA_TWICE = "Aegra", "Aegra, two instances"

_PYTHON = Bundle("python3.12", "Python 3.12", ("python 3.12.*",))
# With uvloop and httptools, which Aegra does not ask for, but uvicorn uses if they are there.
_PYPI = ("aegra-api==0.11.0", "langchain-openai", "setuptools<80", "uvicorn[standard]", "aiohttp")
_SETTINGS = {
    "AEGRA_CONFIG": str(Path(__file__).with_name("aegra.json")),
    "HOST": HOST,
    "ENV_MODE": "PRODUCTION",
    "LOG_LEVEL": "WARNING",
    "LOG_VERBOSITY": "standard",
    "AUTH_TYPE": "noop",
    "REDIS_BROKER_ENABLED": "true",
    # For each of its three workers. With the default of 10, users would queue.
    "N_JOBS_PER_WORKER": "100",
    # Its default limits, but kept open, so that no turn waits for a new connection.
    "SQLALCHEMY_POOL_SIZE": "30",
    "SQLALCHEMY_MAX_OVERFLOW": "0",
    "LANGGRAPH_MIN_POOL_SIZE": "20",
    "LANGGRAPH_MAX_POOL_SIZE": "20",
    "CRON_ENABLED": "false",
    "OTEL_TARGETS": "",
    "LANGSMITH_TRACING": "false",
}
_JSON = {"Content-Type": "application/json"}
_END_OF_RESPONSE = "\r\n0\r\n\r\n"


@dataclass
class AegraChat:
    thread: str
    with_tool: bool
    connection: Watcher
    responses: list[Watcher] = field(default_factory=list)

    async def turn(self, prompt: str) -> None:
        run = {
            "assistant_id": "with_tool" if self.with_tool else "plain",
            "input": {"messages": [{"role": "user", "content": prompt}]},
            "stream_mode": ["messages-tuple"],
            # The cheapest that still recovers as Formation does: a graph of one node has no step to resume from.
            "durability": "async" if self.with_tool else "exit",
        }
        request = http_request("POST", f"/threads/{self.thread}/runs/stream", _JSON, json.dumps(run).encode())
        self.connection = self.connection.followed_by(request)
        self.responses.append(self.connection)
        await self.connection.sees(_END_OF_RESPONSE)

    def replies(self) -> list[list[Piece]]:
        return [list(_pieces(response)) for response in self.responses]

    def close(self) -> None:
        self.connection.close()


def _pieces(response: Watcher) -> Iterator[Piece]:
    for name, data, read_at in response.frames():
        if name == "messages" and (message := json.loads(data)[0])["type"] == "AIMessageChunk":
            yield message["content"], read_at


@dataclass(frozen=True)
class Aegra:
    machine: Machine
    ports: Iterator[int]
    """Users take the instances in turn, with no load balancer to pay for."""
    pids: dict[str, int]
    hands_off: bool = False

    async def open_chat(self, *, with_tool: bool) -> Chat:
        port = next(self.ports)
        url = f"http://{HOST}:{port}/threads"
        async with self.machine.http.post(url, json={}, raise_for_status=True) as response:
            thread = (await response.json())["thread_id"]
        return AegraChat(thread, with_tool, await Watcher.connect(port))

    def on_wrong_text(self) -> None:
        """Its reader can miss what is published between its replay and its subscription. Such turns are counted."""


@contextmanager
def aegra(machine: Machine, tools_url: str, *, instances: int) -> Iterator[Server]:
    python = environment("benchmark-aegra", fetch(_PYTHON) / "python", _PYPI) / "bin/python"
    ports, redis_port = [free_port() for _ in range(instances)], free_port()
    env = {
        **_SETTINGS,
        **collector_settings(),
        "DATABASE_URL": machine.new_database("peer"),
        "REDIS_URL": f"redis://{HOST}:{redis_port}/0",
        "PROVIDER_URL": machine.provider.url,
        "TOOLS_URL": tools_url,
    }
    with ExitStack() as running:
        pids = {"Postgres": machine.postgres_pid, "Redis": running.enter_context(redis(machine, redis_port))}
        # One after another, as the first migrates the database.
        for number, port in enumerate(ports, 1):
            command = [str(python), "-m", "benchmarks.peers.aegra_server"]
            child = running.enter_context(
                machine.process(f"aegra-{number}", command, env | {"PORT": str(port)})
            )
            child.wait_until(partial(is_listening, port))
            pids[f"instance {number}"] = child.process.pid
        yield Aegra(machine, cycle(ports), pids)
