"""A real Postgres and a real Temporal server on loopback, for `dev` and the tests. Free of Django."""

import json
import os
import pwd
import random
import secrets
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any, Literal, Self

import psycopg

from apps.devstack.binaries import SERVICES, fetch
from apps.devstack.errors import DevstackError
from apps.devstack.processes import Child, end_leftover

HOST = "127.0.0.1"

# Below the range that the kernel gives to outgoing connections, so none takes the port of a stopped service.
PORTS = range(15000, 32000)
_given_out: set[int] = set()

POSTGRES_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "max_connections": "200",
    # A statement or a failing row can hold what a user wrote.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}
TEMPORAL_SETTINGS = {
    # One actor's backlog then keeps nobody else waiting.
    "matching.useNewMatcher": "true",
    "matching.enableFairness": "true",
    # Fairness holds only within a partition, and one carries far more than a worker can take.
    "matching.numTaskqueueReadPartitions": "1",
    "matching.numTaskqueueWritePartitions": "1",
    # A worker with room then gets a run's first step without waiting in a queue.
    "system.enableEagerWorkflowStart": "true",
    "system.enableActivityEagerExecution": "true",
    # As on a production server. The development server would read its own settings six times a turn.
    "system.forceSearchAttributesCacheRefreshOnRead": "false",
}


def free_port() -> int:
    while True:
        # Not the shared generator: tests seed it, and parallel runs would then pick the same ports.
        port = random.SystemRandom().choice(PORTS)
        # Whoever got it may not be listening yet, or just now.
        if port in _given_out:
            continue
        _given_out.add(port)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return port


def kept_port(file: Path) -> int:
    """The port of the last start if it is still free, so that clients left running find their way back."""
    port = int(file.read_text() or 0) if file.exists() else 0
    if not port or is_listening(port):
        port = free_port()
        file.write_text(str(port))
    return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Postgres:
    """A cluster kept in `data_dir`, with a superuser and a database that are both named formation.

    Without `fsync` its commits survive a crash of Postgres, but not one of the machine.
    """

    def __init__(self, data_dir: Path, *, fsync: bool = True) -> None:
        self._settings = POSTGRES_SETTINGS | {"fsync": "on" if fsync else "off"}
        self.data_dir = data_dir.resolve()
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.port = kept_port(self.data_dir / "port")
        self.child: Child | None = None
        self._cluster = self.data_dir / "cluster"
        self._password_file = self.data_dir / "password"
        if not self._cluster.exists():
            self._password_file.touch(mode=0o600)
            self._password_file.write_text(secrets.token_hex(24))
        self.url = f"postgres://formation:{self._password_file.read_text()}@{HOST}:{self.port}/formation"

    def start(self) -> None:
        if self.child:
            return
        programs = fetch(SERVICES)
        if not self._cluster.exists():
            self._create_cluster(programs)
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        end_leftover("Postgres", self.data_dir / "pid", signal.SIGQUIT)
        # No earlier server is alive now, but Postgres would mistake a reused process id for one.
        (self._cluster / "postmaster.pid").unlink(missing_ok=True)
        _hand_over(self._cluster)
        child = Child(
            "Postgres",
            [programs / "postgres", "-p", str(self.port), *settings],
            pid_file=self.data_dir / "pid",
            log=self.data_dir / "log",
            abort=signal.SIGQUIT,
            **_run_in(self._cluster, programs),
        )
        child.wait_until(self._accepts_connections)
        self.child = child

    def stop(self, mode: Literal["fast", "immediate"] = "fast") -> None:
        """An immediate stop is a crash: the next start replays the write-ahead log."""
        if self.child:
            self.child.stop({"fast": signal.SIGINT, "immediate": signal.SIGQUIT}[mode])
            self.child = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _create_cluster(self, programs: Path) -> None:
        """Build it aside and move it into place, so that an interrupted start leaves no half of one."""
        staging = self.data_dir / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        (staging / "cluster").mkdir(mode=0o700, parents=True)
        shutil.copy(self._password_file, staging)
        _hand_over(staging)
        options = _run_in(staging / "cluster", programs)
        initdb = [
            *("--username=formation", "--pwfile=../password", "--auth=scram-sha-256", "--no-sync"),
            *("--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"),
        ]
        for program, arguments, sql in [
            ("initdb", initdb, ""),
            ("postgres", ["--single", "postgres"], "CREATE DATABASE formation\n"),
        ]:
            result = subprocess.run(
                [programs / program, *arguments],
                input=sql,
                capture_output=True,
                text=True,
                **options,
            )
            if result.returncode:
                raise DevstackError(f"Could not create a database in {self.data_dir}:\n{result.stderr}")
        (staging / "cluster").rename(self._cluster)
        shutil.rmtree(staging)

    def _accepts_connections(self) -> bool:
        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


def _hand_over(folder: Path) -> None:
    """Postgres refuses to run as root, so root gives its files to the user nobody."""
    if os.geteuid() == 0 and folder.owner() != "nobody":
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, pwd.getpwnam("nobody").pw_uid, -1, follow_symlinks=False)


def _run_in(cluster: Path, programs: Path) -> dict[str, Any]:
    """The subprocess options that start one of Postgres's programs on this cluster."""
    if os.geteuid() != 0:
        return {"cwd": cluster, "env": {"PGDATA": str(cluster), "LC_ALL": "C"}}
    nobody = pwd.getpwnam("nobody")
    options: dict[str, Any] = {
        "user": nobody.pw_uid,
        "group": nobody.pw_gid,
        "extra_groups": [],
        "cwd": cluster,
        # The child enters the folder while it is still root. This name then leads there without
        # passing through its parents, which may be closed to other users, as /root is.
        "env": {"PGDATA": "/proc/self/cwd", "LC_ALL": "C"},
    }
    if subprocess.run(["/bin/sh", "-c", 'test -x "$0"', programs / "postgres"], **options).returncode:
        raise DevstackError(
            f"Postgres cannot run as root, and the user nobody cannot run programs in {programs}. "
            "Set FORMATION_CACHE_DIR to a folder that every user can enter, or run as an ordinary user."
        )
    return options


class Temporal:
    """Temporal's development server, with its state in a SQLite file in `data_dir`."""

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir.resolve()
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.port = kept_port(self.data_dir / "port")
        self.address = f"{HOST}:{self.port}"
        # Keeps the developer's own TEMPORAL_* variables and profiles away from this server.
        self._env = {"HOME": str(self.data_dir)}
        self.child: Child | None = None

    def start(self) -> None:
        if self.child:
            return
        child = Child(
            "Temporal",
            [
                fetch(SERVICES) / "temporal",
                *("server", "start-dev", "--headless", "--ip", HOST, "--port", str(self.port)),
                *("--db-filename", "temporal.sqlite3"),
                # Three times the workflows a second of SQLite's defaults.
                *("--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=normal"),
                *(f"--dynamic-config-value={name}={value}" for name, value in TEMPORAL_SETTINGS.items()),
            ],
            pid_file=self.data_dir / "pid",
            log=self.data_dir / "log",
            cwd=self.data_dir,
            env=self._env,
        )
        child.wait_until(lambda: is_listening(self.port) and self._ask("workflow", "count") is not None)
        self.child = child

    def stop(self) -> None:
        if self.child:
            # A graceful stop waits for every long poll, and SQLite has already committed all there is.
            self.child.stop(signal.SIGKILL)
            self.child = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def has_worker(self, task_queue: str) -> bool:
        queue = self._ask("task-queue", "describe", "--task-queue", task_queue)
        return bool(queue and queue.get("pollers"))

    def _ask(self, *request: str) -> dict[str, Any] | None:
        """The answer of Temporal's command line client, or None if it failed."""
        result = subprocess.run(
            [fetch(SERVICES) / "temporal", *request, "--address", self.address, "--output", "json"],
            env=self._env,
            capture_output=True,
        )
        return None if result.returncode else json.loads(result.stdout)
