"""Runs `manage.py`, or a module, in a process that is forked from one with the large libraries already imported.

Importing them is three quarters of a start. Formation's own modules and settings are still loaded afresh.
"""

import gc
import multiprocessing
import os
import runpy
import signal
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

MANAGE_PY = str(Path(__file__).parents[2] / "manage.py")

# None of them may read the settings or the environment, or start a thread or an event loop, as it is imported.
LIBRARIES = [
    *("aiohttp", "httpx2", "jsonschema", "jwt", "markdown_it", "mcp", "psycopg", "psycopg_pool"),
    *("django.contrib.admin", "django.core.management", "django.db.migrations", "django.test", "environ"),
    *("temporalio.client", "temporalio.worker", "websockets.asyncio.client", "pytest", "twisted.web.http"),
    *("yaml", "requests", "uvloop", "cffi", "pycparser", "twisted.internet.endpoints"),
    *("twisted.internet.ssl", "httpx_aiohttp.httpx2", "httpcore2", "uvicorn", "mcp.server"),
    *("openai", "openai.resources"),
    *("autobahn.twisted.websocket", "twisted.application.service", "temporalio.envconfig"),
    *("cryptography.fernet", "django.contrib.postgres.fields", "pygments.formatters.html", "pygments.lexers"),
]

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(LIBRARIES)


class Forked:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, arguments, *, env, log, error_log=None, module=None):
        options = (module, arguments, env, log, error_log or log)
        self._process = _context.Process(target=_run, args=options, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, f"Process {self.pid} is still running after {timeout} s."
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_forked(*arguments, env, module=None):
    """Like `subprocess.run` with the output captured as text."""
    with TemporaryDirectory() as folder:
        log, error_log = Path(folder, "out"), Path(folder, "err")
        process = Forked(arguments, env=env, log=log, error_log=error_log, module=module)
        try:
            status = process.wait()
        finally:
            process.kill()
        return CompletedProcess(arguments, status, log.read_text(), error_log.read_text())


def _run(module, arguments, env, log, error_log):
    # A collection would copy every page that is shared with the fork server.
    gc.freeze()
    for file, stream in ((log, sys.stdout), (error_log, sys.stderr)):
        with file.open("ab") as output:
            os.dup2(output.fileno(), stream.fileno())
    os.environ.clear()
    os.environ.update(env)
    sys.argv = [module or MANAGE_PY, *arguments]
    if module:
        # What a new interpreter would have done with its variables.
        sys.path[:0] = env["PYTHONPATH"].split(os.pathsep)
        sys.stdout.reconfigure(line_buffering=True)
        runpy.run_module(module, run_name="__main__")
    else:
        runpy.run_path(MANAGE_PY, run_name="__main__")
