"""Dropping images and other blobs from a server's response as it arrives. No model is shown them."""

import re
from collections.abc import AsyncIterable, AsyncIterator

# Longer than a card may be, so that none that fits is changed.
_SHORTEST = 17_000
_START = re.compile(rb'("(?:data|blob)": ?")(?=[A-Za-z0-9+/=\\]{%d})' % _SHORTEST)
_REST_OF_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
# It is valid base64.
LEFT_OUT = "left+out"


async def without_blobs(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    held, inside = b"", False
    async for chunk in chunks:
        held += chunk
        while True:
            if inside:
                rest = _REST_OF_STRING.match(held)
                held = held[rest.end() if rest else 0 :]
                if inside := not held.startswith(b'"'):
                    break
            if not (start := _START.search(held)):
                # What follows the last line break may be the start of one.
                sure = max(held.rfind(b"\n") + 1, held.rfind(b"\r") + 1, len(held) - _SHORTEST - 20)
                yield held[:sure]
                held = held[sure:]
                break
            yield held[: start.end()] + LEFT_OUT.encode()
            held, inside = held[start.end() :], True
    yield held
