"""The writer for Durable Streams: one JSON stream per answer, appended to over kept-alive HTTP."""

import os

from benchmarks.peers.relay import http, in_background, relay, serve_writer


async def begin(key: str, prompt: str) -> None:
    url = f"http://127.0.0.1:{os.environ['PORT']}/{key}"

    async def append(message: list[str]) -> None:
        async with http().post(url, json=message):
            pass

    async with http().put(url, headers={"Content-Type": "application/json"}):
        in_background(relay(prompt, append))


if __name__ == "__main__":
    serve_writer(begin)
