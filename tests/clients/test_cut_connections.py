import asyncio
import json
import os
import random
from asyncio.subprocess import PIPE
from collections import Counter, defaultdict
from contextlib import ExitStack, asynccontextmanager, suppress

import pytest

from formation_client import Formation, is_finished, text_of, value_of
from tests.clients.guides import settings_for
from tests.clients.node import JS
from tests.support.feed import Reader
from tests.support.provider import Finish
from tests.support.waiting import eventually

CONVERSATIONS = 60
AT_ONCE = 6
WORDS = ["tea ", "naïve ", "😀", "\n\n", "data: ", "\u2028", "茶", "id: 9\n", '"quoted" ', "\\"]


def steps_of(key):
    seeded = random.Random(key)
    words = ["Answer: ", *seeded.choices(WORDS, k=seeded.randint(1, 12)), "."]
    return words + seeded.choices([[], [" `held {code}`"], [Finish("length")]], [7, 2, 1])[0]


class CuttingProxy:
    """Forwards TCP to `port`, and cuts each connection after a random number of the response's bytes."""

    def __init__(self, port):
        self.port, self.cuts, self._random = port, Counter(), random.Random(0)

    async def serve(self, reader, writer):
        upstream_reader, upstream = await asyncio.open_connection("127.0.0.1", self.port)
        # The range must let a whole snapshot through now and then.
        allowance, reset = self._random.randrange(1, 3000), self._random.random() < 0.5

        async def forward_request():
            with suppress(ConnectionError):
                while data := await reader.read(65536):
                    upstream.write(data)
            upstream.close()

        forwarding = asyncio.create_task(forward_request())
        with suppress(ConnectionError):
            while allowance and (data := await upstream_reader.read(allowance)):
                writer.write(data)
                allowance -= len(data)
        self.cuts[allowance == 0] += 1
        forwarding.cancel()
        upstream.close()
        writer.transport.abort() if reset else writer.close()


@asynccontextmanager
async def play(url, connector):
    """Returns each conversation's last state, as the Python client and the JavaScript client saw it."""
    node = await asyncio.create_subprocess_exec(
        "node", JS / "test/watch.js", stdin=PIPE, stdout=PIPE, env=os.environ | settings_for(url, connector)
    )
    in_node = defaultdict(asyncio.get_running_loop().create_future)
    turns = asyncio.Semaphore(AT_ONCE)

    async def listen():
        async for line in node.stdout:
            key, state = json.loads(line)
            in_node[key].set_result(state)

    async def converse(key):
        chat = formation.conversation(key, actor_id="reader")
        async with turns, chat.watch() as states:
            node.stdin.write(f"{key}\n".encode())
            state = value_of(await anext(states))
            await chat.send(key)
            while not any(map(is_finished, state["runs"])):
                state = value_of(await anext(states))
            return key, (state, await in_node[key])

    listening = asyncio.create_task(listen())
    try:
        async with Formation(url, str(connector.id), connector.secret, backoff=0.001) as formation:
            yield dict(await asyncio.gather(*(converse(f"seed-{seed}") for seed in range(CONVERSATIONS))))
    finally:
        listening.cancel()
        node.kill()
        await node.wait()


@pytest.mark.timeout(400)
def test_conversations_cut_at_random_bytes_end_equal_to_their_snapshots(stack, connector, provider):
    provider.respond = lambda body: steps_of(body["messages"][-1]["content"])
    proxy = CuttingProxy(stack.web.port)
    reader = Reader(stack.web.url, connector, actor="reader")

    def check(ends):
        for key, (in_python, in_node) in ends.items():
            assert in_python == in_node == reader.but(key=key).snapshot()
            [run], steps = in_python["runs"], steps_of(key)
            if isinstance(steps[-1], Finish):
                assert run["status"] == "failed"
            else:
                assert text_of(in_python["messages"][-1]) == "".join(steps)
        eventually(lambda: stack.web.metric("formation_subscriptions") == 0)
        with ExitStack() as every_slot:
            for _ in range(16):
                every_slot.enter_context(reader.subscribe())

    async def main():
        server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
        async with server, play(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", connector) as ends:
            # Both clients are still running, so a subscription that they left open would show.
            await asyncio.to_thread(check, ends)

    asyncio.run(main())
    print(f"{proxy.cuts[True]} of {proxy.cuts.total()} connections were cut")
    assert proxy.cuts[True] > CONVERSATIONS
