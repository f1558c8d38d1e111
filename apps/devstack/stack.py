"""Everything that `dev` runs, started in order and stopped in reverse."""

import json
import os
import signal
import socket
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from apps.devstack.errors import DevstackError
from apps.devstack.files import read_json, write_json
from apps.devstack.processes import Child, end_leftover, try_lock
from apps.devstack.provider import Provider, provider_from_environment
from apps.devstack.services import HOST, Postgres, Temporal, is_listening, kept_port
from formation.cli import DEV_FILE_NAME, environment_with, new_secrets

WATCH_SECONDS = 0.25
TASK_QUEUE = "formation"
ROLES = {"serve": "The web process", "worker": "The worker"}


class Stack(ExitStack):
    def __init__(self, *, data_dir: Path, port: int, services_only: bool) -> None:
        super().__init__()
        self.data_dir = data_dir.expanduser().resolve()
        self.dev_file = self.data_dir / DEV_FILE_NAME
        self.port = port
        self.url = f"http://{HOST}:{port}"
        self.roles = [] if services_only else list(ROLES)
        self.provider: Provider | None = None
        self.warning = ""
        self.demo: dict[str, Any] = {}
        self._children: dict[str, Child] = {}
        self._env: dict[str, str] = {}

    def start(self) -> None:
        self._claim_data_dir()
        if self.roles:
            self._check_port()
        self.provider, self.warning = provider_from_environment()
        print("Starting Postgres and Temporal.", file=sys.stderr)
        self._start_services()
        print("Migrating the database and starting Formation.", file=sys.stderr)
        self._start_demo()
        self.callback(self._stop_children)
        for role in self.roles:
            self._start_child(role)
        if self.roles:
            self._children["serve"].wait_until(lambda: is_listening(self.port))
            # Each question starts a program, which would take the processor from the worker.
            self._children["worker"].wait_until(lambda: self._temporal.has_worker(TASK_QUEUE), pause=0.5)
        write_json(self.dev_file, {"url": self.url, **self.demo["credentials"], "env": self._env})
        self.callback(self.dev_file.unlink, missing_ok=True)

    def watch(self) -> None:
        """Run until interrupted. A killed web process or worker comes back, so that crashes can be tried."""
        while True:
            for service in (self._postgres, self._temporal):
                assert service.child
                service.child.check()
            for role, child in self._children.items():
                if (status := child.process.poll()) is not None and status <= 0:
                    print(f"{child.title} was ended. Starting another.", file=sys.stderr)
                    child.stop()
                    self._start_child(role)
                elif status:
                    child.check()
            time.sleep(WATCH_SECONDS)

    def _claim_data_dir(self) -> None:
        try:
            if not self.data_dir.exists():
                self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
                (self.data_dir / ".gitignore").write_text("*\n")
            lock = self.enter_context((self.data_dir / "dev.lock").open("a+"))
        except OSError as error:
            raise DevstackError(
                f"Cannot keep data in {self.data_dir}: {error.strerror}. Choose another --data-dir."
            ) from error
        if not try_lock(lock):
            lock.seek(0)
            raise DevstackError(
                f"`dev` is already running on {self.data_dir}, {lock.read() or 'starting up'}. "
                "Use that one, stop it with Ctrl-C, or start another with its own --data-dir and --port."
            )
        lock.truncate(0)
        print(f"as process {os.getpid()} for {self.url}", end="", file=lock, flush=True)
        self.dev_file.unlink(missing_ok=True)
        for role, title in ROLES.items():
            end_leftover(title, self.data_dir / f"{role}.pid")

    def _check_port(self) -> None:
        try:
            socket.create_server((HOST, self.port)).close()
        except OSError as error:
            raise DevstackError(
                f"Cannot listen on port {self.port}: {os.strerror(error.errno or 0).lower()}. "
                "Stop the program that has it, or choose another with --port."
            ) from error

    def _start_services(self) -> None:
        secrets_file = self.data_dir / "secrets.json"
        if not secrets_file.exists():
            write_json(secrets_file, new_secrets())
        self._postgres = self.enter_context(Postgres(self.data_dir / "postgres"))
        self._temporal = self.enter_context(Temporal(self.data_dir / "temporal"))
        self._env = {
            **read_json(secrets_file),
            "DATABASE_URL": self._postgres.url,
            "FORMATION_LISTEN_DATABASE_URL": self._postgres.url,
            "TEMPORAL_ADDRESS": self._temporal.address,
            "TEMPORAL_NAMESPACE": "default",
            "TEMPORAL_TASK_QUEUE": TASK_QUEUE,
            "TEMPORAL_CONFIG_FILE": os.devnull,
            "DEBUG": os.environ.get("DEBUG", "true"),
            "FORMATION_ALLOW_PRIVATE_URLS": os.environ.get("FORMATION_ALLOW_PRIVATE_URLS", "true"),
            "FORMATION_HTTPS": os.environ.get("FORMATION_HTTPS", "false"),
            # Ctrl-C should not wait for an answer to end. The next start resumes it.
            "FORMATION_WORKER_GRACE_SECONDS": os.environ.get("FORMATION_WORKER_GRACE_SECONDS", "1"),
        }

    def _start_demo(self) -> None:
        port = kept_port(self.data_dir / "demo.port")
        state_file = self.data_dir / "demo.json"
        wanted = {"demo_url": f"http://{HOST}:{port}", "provider": self.provider and asdict(self.provider)}
        prepare = Child(
            "Preparing the database",
            [sys.executable, "-m", "apps.devstack.prepare", state_file],
            pid_file=self.data_dir / "prepare.pid",
            # From anywhere else, -m could find another project's `apps`.
            cwd=Path(__file__).parents[2],
            env=self._child_env() | {"FORMATION_DEMO": json.dumps(wanted)},
        )
        self.callback(prepare.stop)
        # Slow to import, so it is done while the database migrates.
        from apps.devstack.demo.server import serve_demo

        self.enter_context(serve_demo(port))
        if prepare.process.wait():
            prepare.check()
        prepare.stop()
        self.demo = read_json(state_file)

    def _start_child(self, role: str) -> None:
        arguments = ["--host", HOST, "--port", str(self.port)] if role == "serve" else []
        self._children[role] = Child(
            ROLES[role],
            [sys.executable, sys.argv[0], role, *arguments],
            pid_file=self.data_dir / f"{role}.pid",
            env=self._child_env(),
        )

    def _stop_children(self) -> None:
        for child in self._children.values():
            child.process.send_signal(signal.SIGTERM)
        for child in self._children.values():
            child.reap()

    def _child_env(self) -> dict[str, str]:
        no_proxy = ",".join(filter(None, [HOST, os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
        return environment_with(self._env) | {
            "no_proxy": no_proxy,
            "NO_PROXY": no_proxy,
            # For sign-ins to tools. It is plain HTTP, so no chat platform is told to post to it.
            "FORMATION_PUBLIC_URL": os.environ.get("FORMATION_PUBLIC_URL") or self.url,
            "PYTHONUNBUFFERED": "1",
        }
