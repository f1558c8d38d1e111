"""Many users' photos on their way to the model at once, beside another agent's plain questions."""

import asyncio
import base64
import io
import json
import os
import time
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from PIL import Image

from benchmarks.load import PATIENCE, Script, play
from benchmarks.machine import process_status
from benchmarks.product import WITH_NO_FILES, Formation
from benchmarks.streams import Figures, latency

PHOTO_BYTES = 4 * 2**20
# Of each user's photos. The last is small enough for every provider, so it goes to the model byte for byte.
SHARES = (1.1, 1.1, 0.8)
PLAIN_RUNS = 5
# Noise does not compress.
_BYTES_PER_PIXEL = 4.12


def _photo(share: float) -> str:
    side = round((share * PHOTO_BYTES / _BYTES_PER_PIXEL) ** 0.5)
    file = io.BytesIO()
    Image.frombytes("RGB", (side, side), os.urandom(3 * side**2)).save(
        file, "JPEG", quality=100, subsampling=0
    )
    return base64.b64encode(file.getvalue()).decode()


def _peak_mb(pid: int) -> float:
    """Its own peak, and that of each process below it."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for listed in lists for child in listed.read_text().split()]
    return process_status(pid, "VmHWM") / 1000 + sum(map(_peak_mb, children))


async def at_once(system: Formation, users: int) -> Figures:
    """No answer begins until the provider has every request. Needs a new worker, for its peak memory."""
    machine, script = system.machine, Script(100)
    machine.sql(system.database, """UPDATE connectors_connector SET capabilities = '["attachments"]'""")
    machine.sql(system.database, """UPDATE agents_languagemodel SET accepts = '["image"]'""")
    await latency(system, tokens=10)
    at_rest, photos = _peak_mb(system.pids["writer"]), [_photo(share) for share in SHARES]

    async def upload(user: Formation, number: int) -> str:
        fields = {"operation": "upload_attachment", "name": f"{number}.jpg", "data": photos[number]}
        return json.loads(await user.post("attachments/upload", user.actor, **fields))["attachment_id"]

    senders = [replace(system, actor=uuid4().hex) for _ in range(users)]
    uploads = [[await upload(user, number) for number in range(len(photos))] for user in senders]
    with_photos = [machine.provider.expect(script) for _ in senders]
    plain = [machine.provider.expect(script) for _ in range(PLAIN_RUNS)]
    started = time.monotonic()
    await asyncio.gather(
        *(
            user.ask(user.actor, answer.prompt, attachments=ids)
            for user, answer, ids in zip(senders, with_photos, uploads, strict=True)
        )
    )
    plain_started, other_agent = time.monotonic(), replace(system, connector=WITH_NO_FILES)
    await asyncio.gather(*(other_agent.ask(uuid4().hex, answer.prompt) for answer in plain))
    answers = with_photos + plain
    async with asyncio.timeout(PATIENCE):
        requested = await asyncio.gather(*(answer.requested for answer in answers))
        await play(answers)
        for answer in answers:
            answer.finish()
        while not await asyncio.to_thread(system.is_idle):
            await asyncio.sleep(0.1)
    [(failed,)] = machine.sql(
        system.database, "SELECT count(*) FROM conversations_run WHERE status <> 'completed'"
    )
    return {
        "worker's peak MB": _peak_mb(system.pids["writer"]),
        "worker's MB before": at_rest,
        "failed runs": failed,
        "MB uploaded": users * sum(map(len, photos)) * 3 / 4 / 1e6,
        "MB sent to the provider": sum(answer.request_bytes for answer in with_photos) / 1e6,
        "last request with photos, ms": 1000 * (max(requested[:users]) - started),
        "last plain request, ms": 1000 * (max(requested[users:]) - plain_started),
    }
