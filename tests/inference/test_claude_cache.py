"""What a conversation costs under the rules of Claude's cache."""

from dataclasses import replace

import pytest

from apps.inference.cached_tokens import cached_tokens
from apps.inference.types import AssistantMessage, ToolMessage, ToolRequest
from tests.inference.asking import QUESTION, WITH_TOOLS, request
from tests.support.cast import update
from tests.support.claude_cache import bill_for
from tests.support.provider import Call

CLAUDE = "anthropic/claude-sonnet-4.6"
ROUTES = pytest.mark.parametrize("api", ["anthropic", "openrouter"])


@ROUTES
def test_ten_turns_with_a_tool_mostly_read_the_cache(api, reader, provider, agent, source, tools):
    update(agent, instructions="Be brief. " * 500)
    update(agent.model, api=api, model=CLAUDE, answer_mode="tool_choice_none")
    tools.behave("lookup", lambda query: f"{query} is in stock. " * 100)
    for number in range(10):
        provider.script(Call("lookup", {"query": f"item {number}"}))
        provider.script(Call("begin_answer", {}))
        provider.script("We have it. " * 50)
        assert reader.ask(f"Do you have item {number}?", f"q{number}")[0]["status"] == "completed"
    assert len(provider.requests) == 30
    assert bill_for(provider.requests).share_of_uncached_price < 0.4


@ROUTES
def test_many_calls_at_once_do_not_put_the_question_out_of_reach(api):
    asking = replace(WITH_TOOLS, instructions="Be brief. " * 500)
    calls = tuple(ToolRequest(id=f"c{number}", name="tides", arguments="{}") for number in range(15))
    results = (ToolMessage(request_id=call.id, name=call.name, text="06:12") for call in calls)
    work = (AssistantMessage(text="", tool_requests=calls), *results)
    first, second = (
        request(api, prompt, model=CLAUDE)
        for prompt in (asking, replace(asking, messages=(*asking.messages, *work)))
    )
    assert bill_for([first, second]).read == bill_for([first]).written > 0


def test_openrouter_gets_marks_only_for_claude_and_one_parameter_sets_them():
    hour = {"type": "ephemeral", "ttl": "1h"}
    body = request("openrouter", model=CLAUDE, parameters={"cache_control": hour})
    assert [message["content"][0]["cache_control"] for message in body["messages"]] == [hour, hour]
    unmarked = request("chat_completions")["messages"]
    assert unmarked[-1]["content"] == QUESTION.messages[0].text
    for settings in [{"model": "m"}, {"parameters": {"cache_control": None}}, {"marks_messages": False}]:
        body = request("openrouter", **{"model": CLAUDE} | settings)
        assert body["messages"] == unmarked and "cache_control" not in body


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"cache_read_input_tokens": 9, "cache_creation_input_tokens": 0}, (9, 0)),
        ({"prompt_tokens_details": {"cached_tokens": 9, "cache_write_tokens": 4}}, (9, 4)),
        ({"input_tokens_details": {"cached_tokens": 9}}, (9, None)),
        ({"prompt_tokens_details": {"cached_tokens": "private"}}, (None, None)),
        (None, (None, None)),
    ],
)
def test_cached_tokens_are_read_from_each_apis_usage(usage, counts):
    assert cached_tokens(usage) == counts
