"""DBOS streams: written from a step, which is the cheaper way, and read by a client that uses LISTEN."""

import json
import os
from collections.abc import AsyncIterator

from dbos import DBOS, DBOSClient, SetWorkflowID
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route

from benchmarks.peers.collector import tune_collector
from benchmarks.peers.relay import relay, serve_writer

URL = os.environ["DATABASE_URL"].replace("postgres://", "postgresql://")
# Its minimum. The default would add up to 10 ms to each token.
NOTIFY_EVERY_SECONDS = 0.001
WRITING_THREADS = 8


@DBOS.step()
async def infer(prompt: str) -> None:
    await relay(prompt, lambda text: DBOS.write_stream_async("answer", text))


@DBOS.workflow()
async def turn(prompt: str) -> None:
    await infer(prompt)


async def begin(key: str, prompt: str) -> None:
    with SetWorkflowID(key):
        await DBOS.start_workflow_async(turn, prompt)


def application() -> Starlette:
    client = DBOSClient(system_database_url=URL, use_listen_notify=True)

    async def frames(key: str) -> AsyncIterator[str]:
        yield ": open\n\n"
        async for text in client.read_stream_async(key, "answer"):
            yield f"event: data\ndata: {json.dumps(text)}\n\n"

    async def watch(request: Request) -> StreamingResponse:
        return StreamingResponse(frames(request.path_params["key"]), media_type="text/event-stream")

    tune_collector()
    return Starlette(routes=[Route("/{key}", watch)])


if __name__ == "__main__":
    DBOS(
        config={
            "name": "benchmark",
            "system_database_url": URL,
            "notification_coalesce_sec": NOTIFY_EVERY_SECONDS,
            "max_executor_threads": WRITING_THREADS,
            "enable_otlp": False,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    serve_writer(begin)
