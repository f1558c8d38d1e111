"""Running a reader in another process, so that a file which hangs, swells or crashes it costs nothing else."""

import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from apps.conversations.reading.prepared import TOO_COSTLY, Prepared, Unreadable
from formation.limits import READING_SECONDS

Kind = Literal["image", "pdf", "office"]

# Each waits for one process. The event loop's own way to start one would copy this process's page tables.
_threads = ThreadPoolExecutor(2, thread_name_prefix="reading")
# A reader gets no secret.
_PASSED_ON = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX")


async def read_apart(kind: Kind, data: bytes) -> Prepared:
    return await asyncio.get_running_loop().run_in_executor(_threads, _run, kind, data)


def _run(kind: Kind, data: bytes) -> Prepared:
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    try:
        ended = subprocess.run(
            [sys.executable, "-P", "-m", "apps.conversations.reading", kind],
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
            timeout=READING_SECONDS,
            # Ctrl-C must not pass for a fault of the file.
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise Unreadable(TOO_COSTLY) from None
    if ended.returncode < 0:
        raise Unreadable(TOO_COSTLY)
    # Any other failure is the installation's.
    ended.check_returncode()
    line, _, rest = ended.stdout.partition(b"\n")
    about = json.loads(line)
    if "problem" in about:
        raise Unreadable(about["problem"])
    return Prepared(**about | {"text": rest[: about["text"]] or None, "shown": rest[about["text"] :] or None})
