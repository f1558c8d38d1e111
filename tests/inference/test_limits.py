"""A provider that stalls, or never stops, is refused."""

import asyncio
from contextlib import aclosing
from itertools import repeat
from time import sleep

import pytest

from apps.inference import limits
from apps.inference.types import ProviderError
from tests.inference.asking import ask, chunk, endpoint_for, event, events_from, until
from tests.support.provider import Call, Gate, HttpError, Raw, Reasoning


def slowly(steps):
    for step in steps:
        yield step
        sleep(0.01)


@pytest.mark.parametrize(
    ("api", "keep_alive"),
    [
        ("openrouter", Raw(b": OPENROUTER PROCESSING\n\n")),
        ("chat_completions", event(chunk(content=""))),
        ("responses", event({"type": "keepalive"})),
        ("anthropic", event({"type": "ping"})),
        ("responses", Gate()),
    ],
)
async def test_keep_alives_are_not_progress(provider, api, keep_alive):
    provider.respond = lambda body: slowly(repeat(keep_alive))
    error = (await ask(provider, api, idle_timeout=0.15)).error
    assert error.retryable
    assert "idle_timeout_seconds" in str(error)
    await until(lambda: len(provider.disconnects) == len(provider.requests))


async def test_reasoning_is_progress_until_the_total_deadline(provider):
    provider.respond = lambda body: slowly(repeat(Reasoning("hm")))
    apis = ("chat_completions", "responses", "openrouter", "anthropic")
    outcomes = await asyncio.gather(*(ask(provider, api, idle_timeout=1, total_timeout=1.2) for api in apis))
    assert all("total_timeout_seconds" in str(outcome.error) for outcome in outcomes)


async def test_a_whole_response_has_only_the_total_deadline(provider):
    provider.script(Gate())
    error = (await ask(provider, stream=False, idle_timeout=0.01, total_timeout=0.1)).error
    assert "total_timeout_seconds" in str(error)


async def test_a_connection_left_open_after_the_end_costs_no_answer(provider, monkeypatch):
    monkeypatch.setattr(limits, "DRAIN_SECONDS", 0.01)
    provider.script(event(chunk("stop", content="At six.")), Raw(b"data: [DONE]\n\n"), Gate())
    assert (await ask(provider)).turn.text == "At six."


async def test_a_deadline_never_interrupts_the_caller(provider):
    provider.script("This opens the connection, outside the deadline.")
    provider.script("At ", Gate())
    await ask(provider)
    async with aclosing(events_from(endpoint_for(provider, idle_timeout=0.5))) as events:
        await anext(events)
        await until(lambda: provider.disconnects)
        with pytest.raises(ProviderError, match="idle_timeout_seconds"):
            await anext(events)


@pytest.mark.parametrize(
    ("step", "limit"),
    [
        ("word " * 10_000, "characters of answer"),
        (Reasoning("hm " * 50_000), "characters of output"),
        (Call("tides"), "tool calls"),
        (Raw(b"x" * 2**18), "MiB in one piece"),
    ],
    ids=["answer", "reasoning", "calls", "event"],
)
async def test_endless_output_is_refused(provider, api, step, limit):
    provider.respond = lambda body: repeat(step)
    outcome = await ask(provider, api)
    assert limit in str(outcome.error)
    assert not outcome.error.retryable
    assert len(outcome.streamed) <= limits.ANSWER_CHARACTERS
    await until(lambda: provider.disconnects)


async def test_endless_padding_is_refused(provider, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_BYTES", 2**20)
    provider.respond = lambda body: repeat(Raw(b":" + b"x" * 2**16 + b"\n\n"))
    assert "limit of 1 MiB" in str((await ask(provider)).error)


@pytest.mark.parametrize(("status", "summary"), [(200, "MiB in one piece"), (500, "HTTP 500")])
async def test_an_endless_whole_body_is_refused(provider, status, summary):
    provider.respond = lambda body: repeat(Raw(b" " * 2**18, status=status))
    assert summary in str((await ask(provider, stream=False)).error)


async def test_an_error_detail_is_short_and_storable(provider):
    provider.script(HttpError(500, "x" * 100_000))
    provider.script(event({"error": {"message": "a\x00\ud83d"}}))
    assert len((await ask(provider)).error.detail) == limits.DETAIL_CHARACTERS
    assert "\ufffd" in (await ask(provider)).error.detail
