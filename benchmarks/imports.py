"""Bringing old conversations over, beside an answer that is streaming."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from uuid import uuid4

from apps.devstack.services import HOST
from benchmarks.load import PATIENCE, TOKEN_SECONDS, Failed, Script
from benchmarks.product import Formation, signed
from benchmarks.streams import Figures, latency, percentiles, stream

MESSAGES_EACH = 100
SENDERS = 2

_MESSAGES = [
    {
        "message_id": f"old-{number}",
        "role": ("user", "agent")[number % 2],
        "text": "A line of an old conversation. " * 10,
        "created_at": "2025-03-01T09:30:00Z",
    }
    for number in range(MESSAGES_EACH)
]


def _import(system: Formation, conversations: int) -> float:
    """Seconds."""

    def post(_: int) -> None:
        request = signed(uuid4().hex, operation="post_messages", messages=_MESSAGES)
        with closing(HTTPConnection(HOST, system.port, timeout=PATIENCE)) as connection:
            connection.request("POST", "/generic/messages/post", *request)
            if (response := connection.getresponse()).status != 200:
                raise Failed(f"A post was refused: {response.read()!r}")

    started = time.monotonic()
    with ThreadPoolExecutor(SENDERS) as threads:
        list(threads.map(post, range(conversations)))
    return time.monotonic() - started


async def beside_an_answer(system: Formation, conversations: int) -> Figures:
    """A tenth comes first, to compare with. Latencies are of the tokens written during the whole import."""
    system.machine.sql(system.database, """UPDATE connectors_connector SET capabilities = '["post"]'""")
    await latency(system, tokens=50)
    tenth = await asyncio.to_thread(_import, system, max(conversations // 10, 1))
    seconds = 0.0

    def import_all() -> None:
        nonlocal seconds
        seconds = _import(system, conversations)

    # The answer must outlast the import.
    script = Script(int(14 * tenth / TOKEN_SECONDS))
    [latencies], _ = await stream(system, [uuid4().hex], 1, script, lambda: asyncio.to_thread(import_all))
    meanwhile = percentiles(latencies[: 1 + int(seconds / TOKEN_SECONDS)])
    bystander = {f"bystander {name}": figure for name, figure in meanwhile.items()}
    return {"seconds": seconds, "seconds for a tenth": tenth, **bystander}
