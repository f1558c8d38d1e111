"""Child processes that do not outlive their parent, even when it is killed."""

import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from apps.devstack.errors import DevstackError

# Reached only by a program that hangs: a first start on a busy machine can take minutes.
START_SECONDS = 300
STOP_SECONDS = 20
POLL_SECONDS = 0.05

# `read` returns when the parent's end of the pipe closes, which the kernel does however the parent dies.
WATCHDOG = 'read _; kill -s "$1" -- "-$2"'


class Child:
    """A program in a process group of its own, so that Ctrl-C reaches only the parent, which stops it.

    The program inherits a lock on `pid_file`. While that is held the number in the file is still
    the program's, so the next start can end a leftover without hitting a process that reused it.
    """

    def __init__(
        self,
        title: str,
        command: Sequence[str | Path],
        *,
        pid_file: Path,
        log: Path | None = None,
        abort: signal.Signals = signal.SIGKILL,
        **options: Any,
    ) -> None:
        self.title = title
        self.log = log
        end_leftover(title, pid_file, abort)
        with pid_file.open("w") as lock, log.open("w") if log else nullcontext() as output:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                pass_fds=[lock.fileno()],
                **options,
            )
            lock.write(str(self.process.pid))
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", WATCHDOG, "watchdog", abort.name.removeprefix("SIG"), str(self.process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def check(self) -> None:
        """Raise if the program has ended."""
        if (status := self.process.poll()) is not None:
            raise DevstackError(f"{self.title} stopped with status {status}. {self._last_words()}")

    def wait_until(self, ready: Callable[[], bool], *, pause: float = POLL_SECONDS) -> None:
        """Return once the program is ready. If it never is, leave nothing running."""
        deadline = time.monotonic() + START_SECONDS
        try:
            while not ready():
                self.check()
                if time.monotonic() > deadline:
                    raise DevstackError(
                        f"{self.title} was not ready in {START_SECONDS} s. {self._last_words()}"
                    )
                time.sleep(pause)
        except BaseException:
            self.stop(signal.SIGINT)
            raise

    def stop(self, request: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(request)
        self.reap()

    def reap(self) -> None:
        """Wait for a program that was asked to stop, and kill it if it will not."""
        try:
            self.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self._watchdog.kill()
        self._watchdog.wait()
        assert self._watchdog.stdin
        self._watchdog.stdin.close()

    def _last_words(self) -> str:
        if not self.log:
            return "Its output is above."
        lines = self.log.read_text(errors="replace").splitlines()[-10:]
        return "\n".join([f"The end of {self.log}:", *lines])


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def end_leftover(title: str, pid_file: Path, abort: signal.Signals = signal.SIGKILL) -> None:
    with pid_file.open("a+") as lock:
        if try_lock(lock):
            return
        if pid := pid_file.read_text():
            with suppress(ProcessLookupError):
                os.killpg(int(pid), abort)
        deadline = time.monotonic() + STOP_SECONDS
        while not try_lock(lock):
            if time.monotonic() > deadline:
                raise DevstackError(
                    f"{title} of an earlier start will not stop. End process {pid} and retry."
                )
            time.sleep(POLL_SECONDS)
