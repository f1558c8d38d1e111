"""The largest files, all at once, beside an answer that is streaming."""

import asyncio
import base64
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from uuid import uuid4

from apps.devstack.services import HOST
from benchmarks.load import PATIENCE, TOKEN_SECONDS, Failed, Script
from benchmarks.machine import process_status
from benchmarks.product import Formation, signed
from benchmarks.streams import Figures, latency, percentiles, stream
from formation.limits import FILE_BYTES

# The answer must outlast the uploads.
TOKENS_PER_UPLOAD = 40


def _request(actor: str) -> tuple[bytes, dict[str, str]]:
    data = base64.b64encode(b"\xff\xd8\xff" + os.urandom(FILE_BYTES - 3)).decode()
    return signed(actor, actor_id=actor, operation="upload_attachment", name="photo.jpg", data=data)


async def at_once(system: Formation, uploads: int) -> Figures:
    """Latencies are of the tokens written while the uploads lasted. Needs a new process, for its peak memory."""
    system.machine.sql(
        system.database, """UPDATE connectors_connector SET capabilities = '["attachments"]'"""
    )
    requests = [_request(uuid4().hex) for _ in range(uploads)]
    # Or a commit would wait for the disk to take the set-up's files, and to free the last run's database.
    os.sync()
    await latency(system, tokens=50)
    memory = process_status(system.pids["web"], "VmRSS")
    seconds = 0.0

    def upload(request: tuple[bytes, dict[str, str]]) -> None:
        with closing(HTTPConnection(HOST, system.port, timeout=PATIENCE)) as connection:
            connection.request("POST", "/generic/attachments/upload", *request)
            if (response := connection.getresponse()).status != 201:
                raise Failed(f"An upload was refused: {response.read()!r}")

    def upload_all() -> None:
        nonlocal seconds
        started = time.monotonic()
        with ThreadPoolExecutor(uploads) as threads:
            list(threads.map(upload, requests))
        seconds = time.monotonic() - started

    script = Script(TOKENS_PER_UPLOAD * uploads)
    [latencies], _ = await stream(system, [uuid4().hex], 1, script, lambda: asyncio.to_thread(upload_all))
    meanwhile = percentiles(latencies[: 1 + int(seconds / TOKEN_SECONDS)])
    [(stored,)] = system.machine.sql(
        system.database, "SELECT pg_total_relation_size('conversations_attachment')"
    )
    return {f"bystander {name}": figure for name, figure in meanwhile.items()} | {
        "MB added": (process_status(system.pids["web"], "VmHWM") - memory) / 1000,
        "seconds": seconds,
        "stored, % of sent": 100 * stored / (uploads * FILE_BYTES),
    }
