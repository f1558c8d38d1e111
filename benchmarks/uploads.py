"""The largest files, all at once, beside an answer that is streaming."""

import asyncio
import base64
import os
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import cache
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path
from uuid import uuid4

from PIL import Image

from apps.devstack.services import HOST
from benchmarks.load import PATIENCE, TOKEN_SECONDS, Failed, Script
from benchmarks.machine import process_status
from benchmarks.product import Formation, signed
from benchmarks.streams import Figures, latency, percentiles, stream
from formation.limits import FILE_BYTES

# The answer must outlast the uploads.
TOKENS_PER_UPLOAD = 40


@cache
def _photo() -> bytes:
    """Twelve megapixels, as from a phone. Decoders ignore the bytes that fill it up to the limit."""
    Image.effect_noise((4032, 3024), 8).convert("RGB").save(file := BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def _request(actor: str) -> tuple[bytes, dict[str, str]]:
    data = base64.b64encode(_photo() + os.urandom(FILE_BYTES - len(_photo()))).decode()
    return signed(actor, actor_id=actor, operation="upload_attachment", name="photo.jpg", data=data)


def _slowest_sync(file: Path, during: Sequence[Future[None]]) -> float:
    """Seconds. No commit can be faster than the disk, whatever Formation does."""
    slowest = 0.0
    with file.open("wb", buffering=0) as probe:
        while wait(during, timeout=0.05).not_done:
            started = time.monotonic()
            os.pwrite(probe.fileno(), b"x", 0)
            os.fdatasync(probe.fileno())
            slowest = max(slowest, time.monotonic() - started)
    return slowest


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
    seconds = slowest_sync = 0.0

    def upload(request: tuple[bytes, dict[str, str]]) -> None:
        with closing(HTTPConnection(HOST, system.port, timeout=PATIENCE)) as connection:
            connection.request("POST", "/generic/attachments/upload", *request)
            if (response := connection.getresponse()).status != 201:
                raise Failed(f"An upload was refused: {response.read()!r}")

    def upload_all() -> None:
        nonlocal seconds, slowest_sync
        started = time.monotonic()
        with ThreadPoolExecutor(uploads) as threads:
            sending = [threads.submit(upload, request) for request in requests]
            slowest_sync = _slowest_sync(system.machine.folder / "probe", sending)
        seconds = time.monotonic() - started
        for each in sending:
            each.result()

    script = Script(TOKENS_PER_UPLOAD * uploads)
    [latencies], _ = await stream(system, [uuid4().hex], 1, script, lambda: asyncio.to_thread(upload_all))
    meanwhile = percentiles(latencies[: 1 + int(seconds / TOKEN_SECONDS)])
    [(stored,)] = system.machine.sql(
        system.database, "SELECT pg_total_relation_size('conversations_attachment')"
    )
    return {f"bystander {name}": figure for name, figure in meanwhile.items()} | {
        "the disk's slowest sync, ms": 1000 * slowest_sync,
        "MB added": (process_status(system.pids["web"], "VmHWM") - memory) / 1000,
        "seconds": seconds,
        "stored, % of sent": 100 * stored / (uploads * FILE_BYTES),
    }
