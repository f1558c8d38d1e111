"""A request's files are read as the provider takes them."""

import asyncio
import json
import random
from base64 import b64encode

import pytest

from apps.inference.media import SLICE_BYTES
from tests.inference.asking import ask, showing
from tests.support.files import png


@pytest.mark.parametrize("size", [SLICE_BYTES, SLICE_BYTES + 1, 2 * SLICE_BYTES + 2])
async def test_a_file_arrives_whole_though_it_is_read_in_slices(provider, api, size):
    image, lengths = (png() + random.Random(1).randbytes(size))[:size], []

    async def read(_, start, length):
        lengths.append(length)
        return image[start : start + length]

    provider.script("A square.")
    outcome = await ask(provider, api, **showing(size, read))
    assert (outcome.turn.text, set(lengths)) == ("A square.", {SLICE_BYTES})
    assert f'{b64encode(image).decode()}"' in json.dumps(provider.requests)
    assert "Transfer-Encoding" not in provider.headers[0]


async def test_a_file_that_goes_midway_is_not_blamed_on_the_provider(provider):
    async def read(_, start, length):
        if start:
            raise LookupError
        return bytes(length)

    with pytest.raises(LookupError):
        await ask(provider, **showing(2 * SLICE_BYTES, read))
    assert provider.requests == []


async def test_a_refusal_that_comes_before_the_body_has_gone_ends_the_reading(provider):
    async def read(*_):
        await asyncio.Event().wait()

    async def refuse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
        await reader.read()
        writer.close()
        hung_up.set()

    hung_up = asyncio.Event()
    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server, asyncio.timeout(20):
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        outcome = await ask(provider, base_url=url, **showing(SLICE_BYTES, read))
        await hung_up.wait()
    assert "413" in str(outcome.error)
