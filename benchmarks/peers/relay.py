"""What the peers' writers share: read the provider, and merge the tokens that arrive while a write is in flight."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Coroutine
from functools import cache
from typing import Any

import aiohttp
import uvloop
from aiohttp import web

from benchmarks.peers.collector import tune_collector

_running: set[asyncio.Task[None]] = set()


@cache
def http() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True)


async def relay(prompt: str, write: Callable[[list[str]], Awaitable[object]]) -> None:
    """`write` gets the text as a list of one, which is how Durable Streams frames a JSON message."""
    pending: list[str] = []
    news = asyncio.Event()

    async def read() -> None:
        body = {"stream": True, "messages": [{"role": "user", "content": prompt}]}
        async with http().post(f"{os.environ['PROVIDER_URL']}/chat/completions", json=body) as response:
            async for line in response.content:
                if line.startswith(b"data: {") and (delta := json.loads(line[6:])["choices"][0]["delta"]):
                    pending.append(delta["content"])
                    news.set()

    reader = asyncio.create_task(read())
    reader.add_done_callback(lambda _: news.set())
    while pending or not reader.done():
        await news.wait()
        news.clear()
        if text := "".join(pending):
            pending.clear()
            await write([text])
    reader.result()


def in_background(work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)


def serve_writer(begin: Callable[[str, str], Awaitable[None]]) -> None:
    """A POST to /KEY begins an answer to the prompt in its body."""

    async def handle(request: web.Request) -> web.Response:
        await begin(request.match_info["key"], await request.text())
        return web.Response(status=202)

    app = web.Application()
    app.router.add_post("/{key}", handle)
    tune_collector()
    port = int(os.environ["WRITER_PORT"])
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, loop=uvloop.new_event_loop())
