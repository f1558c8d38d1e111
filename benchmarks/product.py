"""Formation as it is deployed: a web process, a worker and Temporal, reached only by signed requests."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from uuid import UUID, uuid4

from apps.connectors.signing import signed_headers
from apps.devstack.services import HOST, Temporal, free_port, is_listening
from benchmarks.backfill import SEED
from benchmarks.load import Failed, Watcher, http_request
from benchmarks.machine import MANAGE, Machine, run

DAPHNE, UVICORN, NO_HINTS = "Formation, Daphne", "Formation, uvicorn", "Formation, hints off"
STREAM_CODE = "Formation, streaming code"
REMARKS, LABEL = "Formation, remarks", "Formation, label"
UVICORN_OPTIONS = ("--host", HOST, "--no-access-log", "--log-level", "warning", "--lifespan", "off")

# Constants, so that a kept database stays readable. They guard only made-up text on loopback.
_AGENT, _CONNECTOR, _SECRET = UUID(int=1), UUID(int=2), "benchmark" * 5
WITH_HANDOFF, WITH_REMARKS, WITH_LABEL = UUID(int=3), UUID(int=4), UUID(int=5)
WITH_NO_FILES = UUID(int=6)
_ENV = {
    "SECRET_KEY": "benchmark" * 6,
    "FORMATION_ENCRYPTION_KEYS": "A" * 43 + "=",
    "FORMATION_METRICS_TOKEN": _SECRET,
    # The tool server is on loopback.
    "FORMATION_ALLOW_PRIVATE_URLS": "true",
    "MESH_GENERIC_MAX_STREAMS": "20000",
    "MESH_GENERIC_MAX_STREAMS_PER_INSTALL": "20000",
    "TEMPORAL_CONFIG_FILE": os.devnull,
}
_INSTALL = f"""
from apps.agents.models import Agent, LanguageModel
model = LanguageModel.objects.create(name="Model", base_url="http://{HOST}", model="bench", api_key="key")
agent = Agent.objects.create(id="{_AGENT}", slug="agent", name="Agent", model=model)
agent.connectors.create(id="{_CONNECTOR}", name="App", secret="{_SECRET}", streaming_enabled=True)
other = Agent.objects.create(slug="other", name="Other", model=model)
other.connectors.create(id="{WITH_NO_FILES}", name="App", secret="{_SECRET}", streaming_enabled=True)
labelling = LanguageModel.objects.create(
    name="Labelling", api="responses", base_url="http://{HOST}", model="bench", api_key="key"
)
for slug, its_model, connector in [
    ("handoff", model, dict(id="{WITH_HANDOFF}")),
    ("remarks", model, dict(id="{WITH_REMARKS}", stream_remarks=True)),
    ("label", labelling, dict(id="{WITH_LABEL}")),
]:
    agent = Agent.objects.create(slug=slug, name=slug, model=its_model)
    agent.connectors.create(name="App", secret="{_SECRET}", streaming_enabled=True, **connector)
    agent.tool_sources.create(name="shop", url="http://{HOST}", allowed_tools=["look_up_order"])
"""
# What finished turns leave behind, beyond their messages and runs.
_TRACES = """
SET LOCAL session_replication_role = replica;
INSERT INTO runtime_turn (run_id, streaming, instructions, source_errors, bodies_erased)
SELECT id, true, '', '{}', true FROM conversations_run;
INSERT INTO runtime_attempt (id, run_id, inference, number, purpose, model, status, error, error_detail, rejection)
SELECT id, id, 1, 1, 'answer', 'Model', 'succeeded', '', '', '' FROM conversations_run;
INSERT INTO streaming_event (conversation_id, sequence, event_id, data)
SELECT conversation_id, number, run_id, jsonb_build_object('type', 'run.upsert', 'run', document)
FROM streaming_feedrun;
UPDATE streaming_feed feed SET floor = 0,
    head = (SELECT max(sequence) FROM streaming_event WHERE conversation_id = feed.conversation_id);
"""


@cache
def _template(machine: Machine) -> str:
    env = {**_ENV, "DATABASE_URL": machine.new_database("installed")}
    run(*MANAGE, "migrate", "--verbosity=0", env=env)
    run(*MANAGE, "shell", "--verbosity=0", "--command", _INSTALL, env=env)
    return "installed"


def seed(machine: Machine, database: str, lengths: Sequence[int] = ()) -> str:
    """A new database, with conversations of these lengths under the keys 1, 2 and so on."""
    url = machine.new_database("seeding", _template(machine))
    if lengths:
        machine.sql("seeding", SEED, {"lengths": list(lengths), "connector": _CONNECTOR, "agent": _AGENT})
        run(*MANAGE, "backfill_streams", "--verbosity=0", env={**_ENV, "DATABASE_URL": url})
        machine.sql("seeding", _TRACES)
        machine.sql("seeding", "VACUUM ANALYZE")
        machine.sql("seeding", "CHECKPOINT")
    machine.sql("postgres", f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")
    machine.sql("postgres", f"ALTER DATABASE seeding RENAME TO {database}")
    return database


@dataclass(frozen=True)
class Formation:
    machine: Machine
    database: str
    temporal: Temporal
    port: int
    pids: dict[str, int]
    connector: UUID = _CONNECTOR
    actor: str = "reader"

    async def ask(self, key: str, prompt: str, **fields: Any) -> None:
        await self.post("events", key, message_id=uuid4().hex, text=prompt, **fields)

    async def snapshot(self, key: str, **fields: Any) -> bytes:
        return await self.post("conversations/snapshot", key, operation="snapshot_conversation", **fields)

    async def watch(self, key: str, cursor: int | None = None) -> Watcher:
        if cursor is None:
            cursor = json.loads(await self.snapshot(key, limit=1))["sequence"]
        body, headers = self._signed(key, operation="stream_conversation", after_sequence=cursor)
        request = http_request("POST", "/generic/conversations/stream", headers, body)
        return await Watcher.open(self.port, request)

    def text_of(self, name: str, data: str) -> str:
        return json.loads(data)["data"].get("delta", "") if name == "formation.event" else ""

    async def queries(self) -> float:
        """How many statements the web process has run for its subscriptions."""
        url, headers = f"http://{HOST}:{self.port}/metrics", {"Authorization": f"Bearer {_SECRET}"}
        async with self.machine.http.get(url, headers=headers, raise_for_status=True) as response:
            lines = (await response.text()).splitlines()
        return sum(
            float(line.split()[-1]) for line in lines if line.startswith("formation_hub_queries_total")
        )

    def is_idle(self) -> bool:
        unfinished = "SELECT FROM conversations_run WHERE status IN ('queued', 'running') LIMIT 1"
        return not self.machine.sql(self.database, f"SELECT EXISTS ({unfinished})")[0][0]

    def _signed(self, key: str, **fields: Any) -> tuple[bytes, dict[str, str]]:
        return signed(key, self.connector, actor_id=self.actor, **fields)

    async def post(self, path: str, key: str, **fields: Any) -> bytes:
        body, headers = self._signed(key, **fields)
        url = f"http://{HOST}:{self.port}/generic/{path}"
        async with self.machine.http.post(url, data=body, headers=headers) as response:
            if not response.ok:
                raise Failed(f"{path} was refused: {await response.text()}")
            return await response.read()


def signed(key: str, connector: UUID = _CONNECTOR, **fields: Any) -> tuple[bytes, dict[str, str]]:
    body = json.dumps({"conversation_key": key, "actor_id": "reader", **fields}).encode()
    return body, signed_headers(connector, _SECRET, "in", body)


@contextmanager
def formation(
    machine: Machine,
    variant: str = DAPHNE,
    database: str = "",
    *,
    web_only: bool = False,
    postgres_ports: Mapping[str, int] | None = None,
) -> Iterator[Formation]:
    """On an empty database, unless one is named. With `postgres_ports`, each process reaches Postgres by a relay."""
    database = database or seed(machine, "empty")
    machine.sql(database, "UPDATE agents_languagemodel SET base_url = %s", [machine.provider.url])
    port, temporal = free_port(), Temporal(Path(mkdtemp(prefix="temporal-", dir=machine.folder)))
    env = {**_ENV, "DATABASE_URL": machine.url_of(database), "TEMPORAL_ADDRESS": temporal.address}
    if variant == NO_HINTS:
        env["FORMATION_LISTEN_DATABASE_URL"] = ""
    serve = [*MANAGE, "serve"]
    if variant == UVICORN:
        serve = [sys.executable, "-m", "uvicorn", "formation.asgi:application", *UVICORN_OPTIONS]
    envs = {"web": env, "worker": env}
    for name, relay in (postgres_ports or {}).items():
        url = env["DATABASE_URL"].replace(f":{machine.postgres.port}/", f":{relay}/")
        envs[name] = env | {"DATABASE_URL": f"{url}?sslmode=disable&gssencmode=disable"}
    with ExitStack() as running:
        web = running.enter_context(machine.process("web", [*serve, "--port", str(port)], envs["web"]))
        pids = {"web": web.process.pid, "Postgres": machine.postgres_pid}
        if not web_only:
            worker = running.enter_context(machine.process("worker", [*MANAGE, "worker"], envs["worker"]))
            running.enter_context(temporal)
            worker.wait_until(lambda: "is polling" in (machine.folder / "worker.log").read_text())
            assert temporal.child
            pids |= {"writer": worker.process.pid, "Temporal": temporal.child.process.pid}
        web.wait_until(lambda: is_listening(port))
        yield Formation(machine, database, temporal, port, pids)
