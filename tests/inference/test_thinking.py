"""A model that thinks in silence is waited for, and has room to answer."""

import asyncio

import pytest

from tests.inference.asking import ask, chunk, event, request
from tests.support.provider import Gate, Raw

BLOCK = event({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking"}})
ITEM = {"type": "reasoning", "id": "rs_1"}
OPENED, CLOSED = (event({"type": f"response.output_item.{kind}", "item": ITEM}) for kind in ("added", "done"))


async def test_only_the_total_deadline_ends_silent_thinking(provider):
    cases = {
        ("anthropic", "thinking"): ([BLOCK, event({"type": "ping"})], "total"),
        ("anthropic", "claude-opus-5-5"): ([event({"type": "ping"})], "total"),
        ("responses", "reasoning"): ([OPENED], "total"),
        ("openrouter", "anthropic/claude-sonnet-5"): ([Raw(b": OPENROUTER PROCESSING\n\n")], "total"),
        ("chat_completions", "gpt-5.4"): ([event(chunk(content=""))], "total"),
        ("anthropic", "thought"): ([BLOCK, event({"type": "content_block_stop", "index": 0})], "idle"),
        ("responses", "reasoned"): ([OPENED, CLOSED], "idle"),
        ("chat_completions", "gpt-6"): (["At "], "idle"),
        ("anthropic", "claude-fable-5"): ([], "idle"),
    }
    steps = {model: steps for (_, model), (steps, _) in cases.items()}
    provider.respond = lambda body: [*steps[body["model"]], Gate()]
    outcomes = await asyncio.gather(
        *(ask(provider, api, model=model, idle_timeout=1, total_timeout=2) for api, model in cases)
    )
    for outcome, (case, (_, deadline)) in zip(outcomes, cases.items(), strict=True):
        assert f"{deadline}_timeout_seconds" in str(outcome.error), case


@pytest.mark.parametrize(
    ("model", "parameters", "limit"),
    [
        ("claude-sonnet-5", {}, 64_000),
        ("us.anthropic.claude-opus-5-5-v1:0", {}, 64_000),
        ("my-deployment", {"thinking": {"type": "adaptive"}}, 64_000),
        ("claude-sonnet-5", {"max_tokens": 100}, 100),
        ("claude-sonnet-4-5", {}, 16_000),
        ("claude-3-5-haiku", {}, 16_000),
    ],
)
def test_claude_has_room_to_think(model, parameters, limit):
    assert request("anthropic", model=model, parameters=parameters)["max_tokens"] == limit
