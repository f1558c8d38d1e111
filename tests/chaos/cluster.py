"""Two web processes and two workers on one Postgres and one Temporal, with or without the proxies."""

import signal
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import psycopg
from prometheus_client.parser import text_string_to_metric_families

from apps.devstack.errors import DevstackError
from tests.chaos import proxies
from tests.chaos.clients import PATIENCE, wait_for
from tests.chaos.record import Usage
from tests.chaos.relay import Relay
from tests.support.chat import ChatFakes
from tests.support.feed import http
from tests.support.stack import Stack, Web, Worker

SETTINGS = {
    # Every user has two readers, and most use the same two connections.
    "MESH_GENERIC_MAX_STREAMS": "1000",
    "MESH_GENERIC_MAX_STREAMS_PER_INSTALL": "1000",
    "FORMATION_PREVIEW_INTERVAL_SECONDS": "0.5",
}


@dataclass
class Cluster:
    stack: Stack
    webs: list
    workers: list
    relays: dict
    """By process."""
    ports: list
    """Where clients send their requests."""
    platforms: ChatFakes
    exits: list = field(default_factory=list)
    """A sentence for each process that stopped by itself, or badly."""

    @property
    def processes(self):
        return [*self.webs, *self.workers]

    def query(self, statement, *parameters):
        """Straight to Postgres, on a new connection, which no earlier fault can have broken."""
        with psycopg.connect(self.stack.postgres.url, autocommit=True) as connection:
            return connection.execute(statement, parameters).fetchall()

    def feeds(self, keys):
        """The key, id and head of each conversation, once Postgres is there."""
        statement = (
            "SELECT key, id, head FROM conversations_conversation "
            "JOIN streaming_feed ON conversation_id = id WHERE key = ANY (%s)"
        )

        def read():
            with suppress(psycopg.OperationalError):
                return [self.query(statement, keys)]
            return None

        return wait_for(read, "Postgres")[0]

    def busier_worker(self):
        return max(self.workers, key=lambda worker: worker.metric("formation_steps_running"))

    def restart(self, processes):
        for process in processes:
            process.send_signal(signal.SIGTERM)
        for process in processes:
            if status := process.popen.wait(PATIENCE):
                self.exits.append(f"SIGTERM ended {process.log.stem} with status {status}.")
            process.launch()
        for process in processes:
            wait_ready(process)

    def mend(self):
        """Start whatever is down between two faults, so that the campaign can go on."""
        self.stack.postgres.start()
        self.stack.temporal.start()
        for process in self.processes:
            if not process.running:
                self.exits.append(f"{process.log.stem} stopped with status {process.popen.poll()}.")
                wait_ready(process.launch())

    def usage(self):
        names = ["web 1", "web 2", "worker 1", "worker 2"]
        return {name: _usage_of(process) for name, process in zip(names, self.processes, strict=True)}


def wait_ready(process):
    """However slow the machine is. The campaign's own deadline bounds it."""
    while process.running:
        with suppress(AssertionError):
            return process.wait_ready()
    raise DevstackError(f"A process stopped as it started. See {process.log}.")


def _usage_of(process):
    scraped = http.get(process.metrics_url, headers={"Authorization": "Bearer metrics"}).text
    values = {
        sample.name: int(sample.value)
        for family in text_string_to_metric_families(scraped)
        for sample in family.samples
    }
    return Usage(
        slots=values["formation_subscriptions"] + values["formation_steps_running"],
        tasks=values["chaos_tasks"],
        # The client library reports these two on Linux alone.
        descriptors=values.get("process_open_fds", 0),
        megabytes=values.get("process_resident_memory_bytes", 0) >> 20,
    )


@contextmanager
def running_cluster(folder, *, proxied):
    with ExitStack() as running:
        platforms = running.enter_context(ChatFakes())
        stack = running.enter_context(Stack(folder, **platforms.env | SETTINGS))
        postgres = stack.postgres
        database_port = postgres.port
        if proxied:
            database_port = running.enter_context(proxies.pgbouncer(folder / "pgbouncer", postgres))
        relays = {}
        for kind in (Web, Web, Worker, Worker):
            relay = running.enter_context(Relay(database_port))
            env = {
                **stack.env,
                "DJANGO_SETTINGS_MODULE": "tests.chaos.process_settings",
                "DATABASE_URL": postgres.url.replace(f":{postgres.port}/", f":{relay.port}/"),
                "FORMATION_LISTEN_DATABASE_URL": "" if proxied else postgres.url,
            }
            process = kind(env, folder)
            env["FORMATION_PUBLIC_URL"] = next(iter(relays), process).url
            running.callback(process.launch().kill)
            relays[process] = relay
        processes = [wait_ready(process) for process in relays]
        webs, workers = processes[:2], processes[2:]
        ports = [web.port for web in webs]
        if proxied:
            ports = [running.enter_context(proxies.nginx(folder / "nginx", webs))]
        yield Cluster(stack, webs, workers, relays, ports, platforms)
