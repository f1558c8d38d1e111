"""Thinking, caching and other providers' history in the Messages API."""

from dataclasses import replace

import pytest

from apps.inference.types import AssistantMessage, ToolMessage, ToolRequest, UserMessage
from tests.inference.asking import QUESTION, WITH_TOOLS, after_tools, ask, exactly, request
from tests.support.provider import Call, Reasoning

BUDGET = {"thinking": {"type": "enabled", "budget_tokens": 20_000}}
CACHED = {"cache_control": {"type": "ephemeral"}}


def start(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


def delta(index, **fields):
    return {"type": "content_block_delta", "index": index, "delta": fields}


def stop(reason="end_turn", **usage):
    return {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}


def block_types(body):
    return [[block["type"] for block in message["content"]] for message in body["messages"]]


def followed_by(prompt, turn):
    return replace(prompt, messages=(*prompt.messages, *after_tools(turn).messages[1:]))


def test_a_request_caches_the_instructions_and_the_whole_prompt():
    assert request("anthropic") == {
        "model": "m",
        "stream": True,
        "max_tokens": 16_000,
        "system": [{"type": "text", "text": "Be brief.", **CACHED}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "When is high tide?", **CACHED}]}],
    }
    assert request("anthropic", replace(WITH_TOOLS, instructions=" "))["tools"][-1].items() >= CACHED.items()


def test_one_parameter_sets_every_cache_mark():
    assert "cache_control" not in str(request("anthropic", WITH_TOOLS, parameters={"cache_control": None}))
    hour = {"type": "ephemeral", "ttl": "1h"}
    body = request("anthropic", parameters={"cache_control": hour})
    assert body["messages"][0]["content"][0]["cache_control"] == body["system"][0]["cache_control"] == hour


async def test_cached_tokens_count_as_input(provider):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 40}
    opening = {"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}}
    provider.script(*exactly(opening, stop(output_tokens=7, input_tokens=None)))
    outcome = await ask(provider, "anthropic")
    assert (outcome.tokens, outcome.usage.raw) == ((943, 7), usage | {"output_tokens": 7})


async def test_thinking_goes_back_in_its_place(provider, stream):
    provider.script(Reasoning(""), "Looking.", Call("tides"), Reasoning("hm"), Call("tides"))
    provider.script("At six.")
    settings = {"stream": stream, "parameters": BUDGET, "answer_mode": "tool_choice_none"}
    turn = (await ask(provider, "anthropic", WITH_TOOLS, **settings)).turn
    answer = await ask(provider, "anthropic", after_tools(turn, answering=True), **settings)
    assert answer.turn.text == "At six."
    assert provider.requests[1]["thinking"] == BUDGET["thinking"]
    assert block_types(provider.requests[1])[1:] == [
        ["thinking", "text", "tool_use", "thinking", "tool_use"],
        ["tool_result", "tool_result"],
    ]


@pytest.mark.parametrize(
    ("change", "model"),
    [({"answering": True}, "m"), ({"instructions": "Be kind."}, "m"), ({}, "another")],
    ids=["tools withdrawn", "new instructions", "another model"],
)
async def test_thinking_is_left_out_once_what_came_before_it_has_changed(provider, change, model):
    provider.script(Reasoning("private"), Call("tides"))
    provider.script("At six.")
    turn = (await ask(provider, "anthropic", WITH_TOOLS, parameters=BUDGET)).turn
    answer = await ask(
        provider, "anthropic", replace(after_tools(turn), **change), parameters=BUDGET, model=model
    )
    assert answer.turn.text == "At six."
    assert "thinking" not in str(provider.requests[1])


async def test_thinking_after_a_shortened_history_is_kept_and_that_before_it_is_not(provider):
    provider.respond = lambda body: [Reasoning("private"), Call("tides")]
    long = replace(WITH_TOOLS, messages=(UserMessage(text="A long log"),))
    shortened = after_tools((await ask(provider, "anthropic", long)).turn)
    turn = (await ask(provider, "anthropic", shortened)).turn
    await ask(provider, "anthropic", followed_by(shortened, turn))
    assert provider.rejections == []
    assert block_types(provider.requests[2])[1::2] == [["tool_use"], ["thinking", "tool_use"]]


@pytest.mark.parametrize("answer_mode", ["no_tools", "tool_choice_none", "flatten"])
async def test_earlier_turns_of_any_model_are_accepted(provider, answer_mode):
    call = ToolRequest(id="functions.gone:0", name="gone", arguments='{"depth": NaN, "half": "\\ud83d"}')
    exchange = (
        UserMessage(text=" "),
        AssistantMessage(text="\n", tool_requests=(call,), replay={"items": [], "reasoning": {}}),
        ToolMessage(request_id=call.id, name=call.name, text=""),
    )
    prompt = replace(WITH_TOOLS, messages=(*exchange * 3, *QUESTION.messages), answering=True)
    provider.script("At six.")
    answer = await ask(provider, "anthropic", prompt, answer_mode=answer_mode, parameters=BUDGET)
    assert (provider.rejections, answer.turn.text) == ([], "At six.")
    assert provider.requests[0]["thinking"] == BUDGET["thinking"]


async def test_only_text_blocks_are_the_answer(provider):
    provider.script(
        *exactly(
            start(0, type="redacted_thinking", data="sealed"),
            start(1, type="text", text="At "),
            start(2, type="text", text=""),
            delta(2, type="citations_delta", citation={"cited_text": "private"}),
            delta(2, type="text_delta", text="six."),
            start(3, type="novel", text="private"),
            delta(3, type="text_delta", text="private"),
            start(4, type="text", text="Or seven."),
            start(5, type="tool_use", id="c1", name="tides", input={}),
            stop("tool_use"),
        )
    )
    outcome = await ask(provider, "anthropic", WITH_TOOLS)
    assert (outcome.streamed, outcome.calls) == ("At six.\n\nOr seven.", [("tides", "{}")])
    replayed = request("anthropic", after_tools(outcome.turn))["messages"][1]["content"]
    assert replayed[0] == {"type": "redacted_thinking", "data": "sealed"}


async def test_an_overload_inside_a_stream_is_a_throttle(provider):
    provider.script(
        *exactly({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
    )
    error = (await ask(provider, "anthropic")).error
    assert (error.reason, error.retryable) == ("throttled", True)


@pytest.mark.parametrize("path", ["", "/v1", "/v1/messages/"])
async def test_the_address_works_with_or_without_its_version(provider, path):
    provider.script("At six.")
    outcome = await ask(provider, "anthropic", base_url=provider.url.removesuffix("/v1") + path)
    assert outcome.turn.text == "At six."
