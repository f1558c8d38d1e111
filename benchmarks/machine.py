"""What every contender runs on: one Postgres with fsync on, the provider, and child processes."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import psycopg

from apps.devstack.processes import Child
from apps.devstack.services import Postgres
from benchmarks.load import Provider

ROOT = Path(__file__).parents[1]
MANAGE = [sys.executable, str(ROOT / "manage.py")]


@dataclass(frozen=True)
class Machine:
    folder: Path
    postgres: Postgres
    provider: Provider
    http: aiohttp.ClientSession

    @property
    def postgres_pid(self) -> int:
        assert self.postgres.child
        return self.postgres.child.process.pid

    def url_of(self, database: str) -> str:
        return f"{self.postgres.url.rpartition('/')[0]}/{database}"

    def sql(self, database: str, statement: Any, parameters: Any = None) -> list[Any]:
        with psycopg.connect(self.url_of(database), autocommit=True) as connection:
            cursor = psycopg.ClientCursor(connection).execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def has_database(self, name: str) -> bool:
        return bool(self.sql("postgres", "SELECT 1 FROM pg_database WHERE datname = %s", [name]))

    def new_database(self, name: str, template: str = "template1") -> str:
        self.sql("postgres", f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        self.sql("postgres", f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url_of(name)

    @contextmanager
    def process(
        self, title: str, command: Sequence[str | Path], env: dict[str, str], **options: Any
    ) -> Iterator[Child]:
        child = Child(
            title,
            command,
            pid_file=self.folder / f"{title}.pid",
            log=self.folder / f"{title}.log",
            env={"PATH": os.environ["PATH"], **env},
            **{"cwd": ROOT, **options},
        )
        try:
            yield child
        finally:
            child.stop(signal.SIGKILL)


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, env=env, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def _children(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def cpu_seconds(pid: int) -> float:
    """With its children's, alive or not."""
    seconds = 0.0
    with suppress(OSError):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        seconds += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        seconds += sum(map(cpu_seconds, _children(pid)))
    return seconds


def megabytes(pid: int) -> float:
    """With its children's. This is PSS, which counts a shared page once among those who share it."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1000
        return own + sum(map(megabytes, _children(pid)))
    except (FileNotFoundError, ProcessLookupError):
        return 0


def cpu_meter(pids: dict[str, int]) -> Callable[[], dict[str, float]]:
    """Returns a function that gives each process's use since now, in percent of one core."""

    def used() -> dict[str, float]:
        return {name: cpu_seconds(pid) for name, pid in pids.items()} | {"load": time.process_time()}

    started, before = time.monotonic(), used()
    return lambda: {
        f"{name} CPU %": 100 * (seconds - before[name]) / (time.monotonic() - started)
        for name, seconds in used().items()
    }


def process_status(pid: int, field: str) -> int:
    """A number from /proc/PID/status. Memory is in KB."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
