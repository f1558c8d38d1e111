"""Fields that some servers need and others refuse work with no setting, and no hidden retry."""

from dataclasses import replace

import pytest

from tests.inference.asking import QUESTION, WITH_TOOLS, ask, request
from tests.support.provider import HttpError

OPTIONAL = [("chat_completions", "stream_options"), ("responses", "include")]


@pytest.mark.parametrize(("api", "field"), OPTIONAL)
async def test_a_refused_field_is_left_out_of_the_next_request(provider, api, field):
    provider.refused_fields = {field}
    provider.script("At six.")
    first = await ask(provider, api, WITH_TOOLS)
    assert (first.error.retryable, len(provider.requests)) == (True, 1)
    assert field in str(first.error)
    assert (await ask(provider, api, WITH_TOOLS, learned=first.learned)).turn.text == "At six."
    assert field in request(api, WITH_TOOLS, base_url=provider.url)


@pytest.mark.parametrize(
    ("message", "retryable"),
    [
        ("Encrypted content is not supported with this model.", True),
        ("Unsupported fields in the request: {'include'}", True),
        ("Argument not supported: include", True),
        ("The input must include a user message.", False),
        ("The encrypted content could not be verified.", False),
    ],
)
async def test_only_a_refusal_of_the_field_itself_counts(provider, message, retryable):
    provider.script(HttpError(400, message))
    assert (await ask(provider, "responses", WITH_TOOLS)).error.retryable == retryable


@pytest.mark.parametrize(("api", "field"), OPTIONAL)
async def test_an_operators_own_value_is_never_dropped(provider, api, field):
    provider.refused_fields = {field}
    assert not (await ask(provider, api, parameters={field: []})).error.retryable


def test_mistral_is_never_sent_stream_options():
    assert "stream_options" not in request(base_url="https://api.mistral.ai/v1")
    assert "stream_options" in request(base_url="http://127.0.0.1/v1", model="mistral-small")


@pytest.mark.parametrize(
    ("prompt", "model", "asked"),
    [
        (WITH_TOOLS, "grok-4.3", True),
        (WITH_TOOLS, "gpt-5.4", True),
        (WITH_TOOLS, "gpt-4.1", False),
        (WITH_TOOLS, "openai/gpt-5-chat-latest", False),
        (QUESTION, "gpt-5.4", False),
    ],
)
def test_encrypted_reasoning_is_asked_for_where_it_can_be_sent_back(prompt, model, asked):
    body = request("responses", prompt, model=model)
    assert body.get("include") == (["reasoning.encrypted_content"] if asked else None)


async def test_a_refusal_to_be_made_to_call_names_require_handoff(provider, api):
    provider.refused_fields = {"tool_choice"}
    error = (await ask(provider, api, replace(WITH_TOOLS, must_call_tool=True))).error
    assert "require_handoff" in str(error)
