"""Runs `manage.py` in a process that is forked from one with the large libraries already imported.

Importing them is three quarters of a start. Formation's own modules and settings are still loaded afresh.
"""

import gc
import multiprocessing
import os
import runpy
import sys
from pathlib import Path

MANAGE_PY = str(Path(__file__).parents[2] / "manage.py")

# None of them may read the settings or the environment, or start a thread or an event loop, as it is imported.
LIBRARIES = [
    *("aiohttp", "httpx2", "jsonschema", "jwt", "markdown_it", "mcp", "psycopg", "psycopg_pool"),
    *("django.contrib.admin", "django.core.management", "django.db.migrations", "django.test", "environ"),
    *("temporalio.client", "temporalio.worker", "websockets.asyncio.client", "pytest", "twisted.web.http"),
    *("yaml", "requests", "uvloop", "cffi", "pycparser", "twisted.internet.endpoints"),
    *("twisted.internet.ssl", "httpx_aiohttp.httpx2"),
    *("cryptography.fernet", "django.contrib.postgres.fields", "pygments.formatters.html", "pygments.lexers"),
]

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(LIBRARIES)


class Forked:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, arguments, *, env, log):
        self._process = _context.Process(target=_manage, args=(arguments, env, log), daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout):
        self._process.join(timeout)
        assert self.poll() is not None, f"Process {self.pid} is still running after {timeout} s."
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _manage(arguments, env, log):
    # A collection would copy every page that is shared with the fork server.
    gc.freeze()
    with log.open("ab") as output:
        os.dup2(output.fileno(), sys.stdout.fileno())
        os.dup2(output.fileno(), sys.stderr.fileno())
    os.environ.clear()
    os.environ.update(env)
    sys.argv = [MANAGE_PY, *arguments]
    runpy.run_path(MANAGE_PY, run_name="__main__")
