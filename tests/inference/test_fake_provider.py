"""The fake provider is only worth testing against if the official SDK reads it and it is strict."""

import openai
import pytest

from tests.support.provider import Call, Drop, Reasoning, Tokens

QUESTION = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def sdk(provider):
    with openai.OpenAI(base_url=provider.url, api_key=provider.api_key, max_retries=0) as sdk:
        yield sdk


def test_the_sdk_reads_its_chat_completions(provider, sdk):
    provider.respond = lambda body: [Reasoning("hm"), "Hel", "lo", Call("look", {"q": 1}), Tokens(3, 2)]
    whole = sdk.chat.completions.create(model="m", messages=QUESTION)
    with sdk.chat.completions.stream(
        model="m", messages=QUESTION, stream_options={"include_usage": True}
    ) as s:
        streamed = s.get_final_completion()
    for completion in (whole, streamed):
        assert completion.choices[0].message.content == "Hello"
        assert completion.choices[0].message.tool_calls[0].function.arguments == '{"q": 1}'
        assert completion.usage.total_tokens == 5


def test_the_sdk_reads_its_responses(provider, sdk):
    provider.respond = lambda body: [Reasoning("hm"), "Hel", "lo", Call("look", {"q": 1}), Tokens(3, 2)]
    whole = sdk.responses.create(model="m", input=QUESTION)
    streamed = list(sdk.responses.create(model="m", input=QUESTION, stream=True))[-1].response
    for response in (whole, streamed):
        assert response.output_text == "Hello"
        assert [item.type for item in response.output] == ["reasoning", "message", "function_call"]
        assert response.usage.total_tokens == 5


@pytest.mark.parametrize(
    "fault",
    [
        {"tools": []},
        {"tool_choice": "none"},
        {"tools": [{"type": "function", "function": {"name": "a.b", "parameters": {"type": "object"}}}]},
        {"messages": [*QUESTION, {"role": "tool", "tool_call_id": "call_1", "content": "42"}]},
    ],
)
def test_it_refuses_what_real_providers_refuse(provider, sdk, fault):
    provider.script("Hello")
    with pytest.raises(openai.BadRequestError):
        sdk.chat.completions.create(**{"model": "m", "messages": QUESTION, **fault})
    assert len(provider.rejections) == len(provider.scripts) == 1


def test_a_drop_breaks_the_connection(provider, sdk):
    provider.script("Hel", Drop())
    with pytest.raises(openai.APIConnectionError):
        list(sdk.chat.completions.create(model="m", messages=QUESTION, stream=True))
