"""The stream libraries, each run as a server and a writer."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from apps.devstack.services import HOST, free_port, is_listening
from benchmarks.load import Watcher, http_request
from benchmarks.machine import Machine
from benchmarks.peers.collector import collector_settings
from benchmarks.peers.installing import environment, redis
from benchmarks.product import UVICORN_OPTIONS

DURABLE_STREAMS, EVENTSTREAM, DBOS = "Durable Streams, development server", "django-eventstream", "DBOS"
PEERS = (DURABLE_STREAMS, EVENTSTREAM, DBOS)

_PYPI = (
    *("django-eventstream==5.3.4", "dbos==3.9.0", "django~=5.2", "psycopg[binary]", "redis[hiredis]"),
    *("aiohttp", "starlette", "uvicorn[standard]", "matplotlib"),
)
_NPM = "@durable-streams/server@0.3.7"
_HERE = Path(__file__).parent


def installed() -> Path:
    """The peers' folder, which holds a virtual environment and node_modules."""
    return environment("benchmark-peers", sys.executable, _PYPI, [_NPM])


@dataclass(frozen=True)
class Peer:
    machine: Machine
    port: int
    writer_port: int
    pids: dict[str, int]

    async def ask(self, key: str, prompt: str) -> None:
        url = f"http://{HOST}:{self.writer_port}/{key}"
        async with self.machine.http.post(url, data=prompt, raise_for_status=True):
            pass

    async def watch(self, key: str) -> Watcher:
        # Only Durable Streams reads the query.
        return await Watcher.open(self.port, http_request("GET", f"/{key}?offset=-1&live=sse", {}))

    def text_of(self, name: str, data: str) -> str:
        return "".join(json.loads(data)) if name == "data" else ""


@contextmanager
def peer(machine: Machine, name: str) -> Iterator[Peer]:
    folder, port, writer_port, redis_port = installed(), free_port(), free_port(), free_port()
    python = folder / "bin/python"
    env = {
        "DATABASE_URL": machine.new_database("peer"),
        "PROVIDER_URL": machine.provider.url,
        "PORT": str(port),
        "WRITER_PORT": str(writer_port),
        "REDIS_PORT": str(redis_port),
        **collector_settings(),
    }
    pids = {"Postgres": machine.postgres_pid}
    with ExitStack() as running:

        def start(title: str, listens_on: int, *command: str | Path) -> None:
            child = running.enter_context(machine.process(title, command, env))
            child.wait_until(lambda: is_listening(listens_on))
            pids[title] = child.process.pid

        if name == EVENTSTREAM:
            pids["Redis"] = running.enter_context(redis(machine, redis_port))
        module = {DURABLE_STREAMS: "durable_streams", EVENTSTREAM: "eventstream", DBOS: "dbos_streams"}[name]
        start("writer", writer_port, python, "-m", f"benchmarks.peers.{module}")
        if name == DURABLE_STREAMS:
            env |= {"NODE_PATH": str(folder / "node_modules"), "NODE_ENV": "production"}
            start("web", port, "node", _HERE / "durable_streams.cjs", machine.folder / f"streams-{port}")
        else:
            application = ("--factory", f"benchmarks.peers.{module}:application", "--port", str(port))
            start("web", port, python, "-m", "uvicorn", *application, *UVICORN_OPTIONS)
        yield Peer(machine, port, writer_port, pids)
