"""The whole product on loopback: Postgres, Temporal, and `serve` and `worker` as real processes.

The test process's ORM sees the same database, and commits for real. Nothing is wiped between tests: each makes
its own agent, and filters by it.
"""

import asyncio
import os
import signal
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings
from django.db import connection
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client
from temporalio.service import RPCError

from apps.devstack.services import Temporal, free_port
from tests.support.feed import http
from tests.support.forking import Forked, run_forked
from tests.support.scratch import connect_to_server, sql
from tests.support.template import migrated_postgres
from tests.support.waiting import PATIENCE, eventually


class Process:
    def __init__(self, arguments, env, log, ready_line):
        self._arguments, self._ready_line = arguments, ready_line
        self.env, self.log = env, log
        self.popen = None

    def launch(self, **env):
        """Start without waiting. `env` holds for this start alone."""
        self._starts = self.output().count(self._ready_line)
        self.popen = Forked(self._arguments, env={**self.env, **env}, log=self.log)
        return self

    def wait_ready(self):
        eventually(
            lambda: not self.running or self.output().count(self._ready_line) > self._starts, timeout=90
        )
        assert self.running, self.output()
        return self

    def start(self, **env):
        return self.launch(**env).wait_ready()

    def send_signal(self, number):
        self.popen.send_signal(number)

    def stop(self, number=signal.SIGTERM):
        if self.running:
            self.send_signal(number)
        return self.popen.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)

    @property
    def running(self):
        return self.popen is not None and self.popen.poll() is None

    def output(self):
        return self.log.read_text() if self.log.exists() else ""

    @contextmanager
    def echoing(self):
        """Prints what is logged during the block, for pytest to show if the test fails."""
        with self.log.open(errors="replace") as log:
            log.seek(0, os.SEEK_END)
            yield
            print(log.read())

    def metric(self, name):
        scraped = http.get(self.metrics_url, headers={"Authorization": "Bearer metrics"}).text
        return sum(
            float(line.split()[-1])
            for line in scraped.splitlines()
            if line.startswith((f"{name} ", f"{name}{{"))
        )


class Web(Process):
    def __init__(self, env, folder):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.metrics_url = f"{self.url}/metrics"
        super().__init__(
            ["serve", "--port", str(self.port)], env, folder / f"web-{self.port}.log", "is listening"
        )


class Worker(Process):
    def __init__(self, env, folder):
        self.metrics_port = free_port()
        self.metrics_url = f"http://127.0.0.1:{self.metrics_port}/metrics"
        arguments = ["worker", "--metrics-port", str(self.metrics_port)]
        super().__init__(arguments, env, folder / f"worker-{self.metrics_port}.log", "is polling")


class RoomyTemporal(Temporal):
    def __init__(self, data_dir):
        super().__init__(data_dir)
        # It trades memory for the time that it spends collecting garbage.
        self._env["GOGC"] = "400"


class Stack:
    """`stack.web` and `stack.worker` may be killed, stopped and started. `revive` mends them after each test."""

    def __init__(self, folder, **env):
        self.folder = folder
        self.postgres = migrated_postgres(folder / "postgres")
        self.temporal = RoomyTemporal(folder / "temporal")
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")},
            "DJANGO_SETTINGS_MODULE": "formation.settings",
            "DATABASE_URL": self.postgres.url,
            "TEMPORAL_ADDRESS": self.temporal.address,
            # Keeps a developer's own Temporal profile out of it.
            "TEMPORAL_CONFIG_FILE": os.devnull,
            "FORMATION_METRICS_TOKEN": "metrics",
            "FORMATION_LOG_LEVEL": "DEBUG",
            **env,
        }
        self.web = Web(self.env, folder)
        self.env.setdefault("FORMATION_PUBLIC_URL", self.web.url)
        self.worker = Worker(self.env, folder)
        self._running = ExitStack()

    def __enter__(self):
        with ExitStack() as running:
            running.enter_context(self.postgres)
            running.enter_context(self.temporal)
            self._point_this_process_here()
            running.callback(connection.close_pool)
            self._running = running.pop_all()
        return self

    def __exit__(self, *exception):
        for process in (self.web, self.worker):
            if process.running:
                process.kill()
        self._running.close()

    def revive(self):
        self.postgres.start()
        self.temporal.start()
        for process in [process.launch() for process in (self.web, self.worker) if not process.running]:
            process.wait_ready()

    @contextmanager
    def another_web(self, **env):
        web = Web({**self.env, **env}, self.folder)
        try:
            yield web.start()
        finally:
            web.kill()

    @contextmanager
    def another_worker(self, **env):
        worker = Worker({**self.env, **env}, self.folder)
        try:
            yield worker.start()
        finally:
            worker.kill()

    def manage(self, *arguments, **env):
        return run_forked(*arguments, env={**self.env, **env})

    def logs(self):
        return "".join(log.read_text() for log in self.folder.glob("*.log"))

    def ask_temporal(self, request):
        """Run `await request(client)`."""

        async def ask():
            return await request(await Client.connect(self.temporal.address))

        return asyncio.run(ask())

    def wipe_temporal(self):
        """It comes back at the same address, with no workflow and no schedule."""
        self.temporal.stop()
        for file in self.temporal.data_dir.glob("temporal.sqlite3*"):
            file.unlink()
        self.temporal.start()

    def time_out_steps(self, worker, runs):
        """Stands in for the heartbeat timeout: Temporal retries now the steps that a silent worker holds."""

        async def fail_them(client):
            for run_id in runs:
                try:
                    workflow = await client.get_workflow_handle(f"turn-{run_id}").describe()
                except RPCError:
                    continue
                for step in workflow.raw_description.pending_activities:
                    is_held = step.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED
                    if is_held and step.last_worker_identity.startswith(f"{worker.popen.pid}@"):
                        handle = client.get_async_activity_handle(
                            workflow_id=workflow.id, run_id=workflow.run_id, activity_id=step.activity_id
                        )
                        with suppress(RPCError):  # The real timeout came first.
                            await handle.fail(TimeoutError())

        # One that it had only just begun has a lease, and no workflow yet.
        sql(
            "UPDATE conversations_run SET held_until = now() WHERE id = ANY (%s::uuid[]) AND held_until > now()",
            [str(run_id) for run_id in runs],
        )
        self.ask_temporal(fail_them)

    def has_scheduled_a_step(self, run_id):
        with suppress(RPCError):
            described = self.ask_temporal(
                lambda client: client.get_workflow_handle(f"turn-{run_id}").describe()
            )
            return bool(described.raw_description.pending_activities)

    def history_of(self, run_id):
        """A run's workflow may start after it has."""

        def fetch():
            with suppress(RPCError):
                return self.ask_temporal(
                    lambda client: client.get_workflow_handle(f"turn-{run_id}").fetch_history()
                )

        return eventually(fetch)

    def _point_this_process_here(self):
        for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
            del os.environ[name]
        os.environ.update({name: value for name, value in self.env.items() if name.startswith("TEMPORAL_")})
        settings.DATABASE_URL = settings.FORMATION_LISTEN_DATABASE_URL = self.postgres.url
        connect_to_server(self.postgres.url)
