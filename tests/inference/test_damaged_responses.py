"""Seeded fuzzing: whatever a provider sends, the result is a storable turn or a `ProviderError`."""

import json
import random
from contextlib import suppress
from functools import partial

import pytest

from apps.inference.formats.anthropic.decoder import AnthropicDecoder
from apps.inference.formats.chat.decoder import ChatDecoder
from apps.inference.formats.responses.decoder import ResponsesDecoder
from apps.inference.request import build_request
from apps.inference.types import AnswerText, Endpoint, ProviderError
from tests.inference.asking import after_tools, ask, assert_storable
from tests.support.provider import Cut, Raw, Tokens
from tests.support.provider_anthropic import AnthropicWire
from tests.support.provider_wire import ChatWire, OpenRouterWire, ResponsesWire

WIRES = {
    "chat_completions": ChatWire,
    "openrouter": OpenRouterWire,
    "responses": ResponsesWire,
    "anthropic": AnthropicWire,
}
ODD_VALUES = [
    None,
    True,
    -1,
    2**70,
    float("inf"),
    "",
    "error",
    "\x00",
    "\ud83d",
    [],
    [None],
    [[]],
    {},
    {"\x00": 1},
]


def good_response(api):
    wire = WIRES[api]({"model": "m", "messages": [], "include": ["reasoning.encrypted_content"]})
    wire.count(Tokens(3, 4))
    events = [
        *wire.reasoning("hm"),
        *wire.reasoning("so"),
        *wire.commentary("Looking."),
        *wire.text("At six."),
    ]
    return wire, [*events, *wire.call("c1", "tides", '{"a": 1}'), *wire.finish(None)]


def damaged(value, rng, rate):
    if rng.random() < rate:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: damaged(item, rng, rate) for key, item in value.items() if rng.random() > rate}
    if isinstance(value, list):
        return [damaged(item, rng, rate) for item in value]
    return value


def test_a_decoder_survives_any_shape_of_json(api, stream):
    rng = random.Random(1)
    wire, events = good_response(api)
    endpoint = Endpoint(api=api, base_url="", api_key="", model="m")
    new_decoder = {
        "responses": partial(ResponsesDecoder, hold_unlabelled=False),
        "anthropic": partial(AnthropicDecoder, prefix_digest=""),
    }.get(api, ChatDecoder)
    finished = 0
    for _ in range(400):
        decoder = new_decoder(allow_missing_finish_reason=True)
        sent = rng.choice([events, rng.choices(events, k=12)]) if stream else [wire.whole()]
        with suppress(ProviderError):
            for event in sent:
                decoder.feed(json.dumps(damaged(event, rng, 0.02 if stream else 0.05)), whole=not stream)
            turn = decoder.finish()
            taken = decoder.take()
            assert turn.text == "".join(event.text for event in taken if isinstance(event, AnswerText))
            assert_storable([turn.replay, *map(vars, (*taken, *turn.tool_requests))])
            assert_storable(build_request(endpoint, after_tools(turn, answering=True), stream=True))
            finished += 1
    assert 40 < finished < 400


async def test_a_request_survives_any_bytes(provider, api, stream):
    rng = random.Random(2)
    wire, events = good_response(api)
    good = b"".join(map(wire.frame, events)) if stream else json.dumps(wire.whole()).encode()
    errors = set()
    for _ in range(25):
        start = rng.randrange(len(good))
        insert = rng.choice([b"", b"\n\n", b"\r", b"\xff\x00", b'"', rng.randbytes(8)])
        provider.script(Raw(good[:start] + insert + good[start + rng.choice([0, 1, 40, 10**6]) :]), Cut())
        errors.add(str((await ask(provider, api, stream=stream)).error))
    assert len(errors) > 1
    assert not any("failed with" in error for error in errors)


@pytest.mark.parametrize("usage", ["[" * 100_000, '{"a":' * 600 + "1" + "}" * 600, "9" * 5000], ids=len)
async def test_json_past_the_limits_of_the_parser_is_a_clear_error(provider, usage):
    provider.script(Raw(f'data: {{"usage": {usage}}}\n\n'.encode()), Cut())
    assert (await ask(provider)).error.retryable
