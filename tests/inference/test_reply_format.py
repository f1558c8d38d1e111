"""The provider's own field for a reply's schema is sent where it can do no harm."""

from dataclasses import replace

import pytest

from tests.inference.asking import QUESTION, WITH_TOOLS, after_tools, ask, request
from tests.support.provider import Call, HttpError, Reasoning

LOOSE = {"type": "object", "properties": {"hour": {"type": "integer"}}, "required": ["hour"]}
CLOSED = LOOSE | {"additionalProperties": False}
ENVELOPE = replace(QUESTION, reply_schema=CLOSED, answering=True)


def format_in(body):
    inner = (body.get("text") or body.get("output_config") or {}).get("format")
    return inner or body.get("response_format", {}).get("json_schema")


async def test_the_schema_is_sent(provider, api):
    provider.script('{"hour": 6}')
    assert (await ask(provider, api, ENVELOPE)).turn.text == '{"hour": 6}'
    assert format_in(provider.requests[0])["schema"] == CLOSED


@pytest.mark.parametrize(
    ("hour", "strict"),
    [
        ({"type": "array", "items": CLOSED}, True),
        ({"anyOf": [{"type": "null"}, CLOSED]}, True),
        ({"type": "array", "items": LOOSE}, False),
        (CLOSED | {"required": []}, False),
        ({"type": "integer", "minimum": 0}, False),
        ({"type": "array"}, False),
        ({}, False),
        (True, False),
    ],
)
def test_only_what_providers_can_enforce_is_strict(hour, strict):
    prompt = replace(ENVELOPE, reply_schema=CLOSED | {"properties": {"hour": hour}})
    assert [format_in(request(api, prompt))["strict"] for api in ("responses", "openrouter")] == [strict] * 2
    assert bool(format_in(request("anthropic", prompt))) == strict


def test_it_is_left_out_where_it_could_do_harm(api):
    bodies = [
        request(api, replace(WITH_TOOLS, reply_schema=CLOSED)),
        request(api, ENVELOPE, starts_in_reasoning=True),
        request(api, replace(ENVELOPE, reply_schema={"type": "array"})),
        request(api, replace(ENVELOPE, reply_schema=LOOSE | {"required": ["minute"]})),
        request(api, ENVELOPE, parameters=dict.fromkeys(("response_format", "text", "output_config"))),
    ]
    assert not any(map(format_in, bodies))


async def test_it_is_left_out_beside_claudes_own_thinking(provider):
    provider.script(Reasoning("private"), Call("tides"))
    turn = (await ask(provider, "anthropic", WITH_TOOLS)).turn
    prompt = replace(after_tools(turn, answering=True), reply_schema=CLOSED)
    assert not format_in(request("anthropic", prompt, answer_mode="tool_choice_none"))
    assert format_in(request("anthropic", prompt))


def test_an_operators_settings_stand():
    own = {"type": "json_object"}
    assert request(prompt=ENVELOPE, parameters={"response_format": own})["response_format"] == own
    assert request("responses", ENVELOPE, parameters={"text": {"format": own}})["text"] == {"format": own}
    config = request("anthropic", ENVELOPE, parameters={"output_config": {"effort": "low"}})["output_config"]
    assert config.keys() == {"effort", "format"}


@pytest.mark.parametrize(
    ("refusal", "learned"),
    [
        (HttpError(400, "Request contains an invalid argument."), True),
        (HttpError(500, "JSON schema conversion failed"), True),
        (HttpError(500, "Sorry."), False),
        (HttpError(400, "The prompt is too long."), False),
    ],
)
async def test_a_refusal_is_learned(provider, api, refusal, learned):
    provider.script(refusal)
    outcome = await ask(provider, api, ENVELOPE)
    assert (not format_in(request(api, ENVELOPE, learned=outcome.learned))) == learned
    assert outcome.error.retryable or not learned
