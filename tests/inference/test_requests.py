"""What a request says."""

from dataclasses import replace

import pytest

from apps.inference.types import AssistantMessage, ToolRequest, ToolSpec, UserMessage
from tests.inference.asking import QUESTION, WITH_TOOLS, after_tools, assert_storable, request

CALLING = AssistantMessage(
    text="Looking.", tool_requests=(ToolRequest(id="c1", name="tides", arguments='{"a":1}'),)
)


def followed_by(prompt, *turns):
    return replace(prompt, messages=(*prompt.messages, *turns))


def test_a_chat_request_asks_for_usage():
    assert request() == {
        "model": "m",
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "When is high tide?"},
        ],
    }


def test_a_responses_request_is_not_stored():
    assert request("responses") == {
        "model": "m",
        "stream": True,
        "store": False,
        "instructions": "Be brief.",
        "input": [{"role": "user", "content": "When is high tide?"}],
    }


@pytest.mark.parametrize("prompt", [QUESTION, WITH_TOOLS])
def test_extra_parameters_add_but_never_override(api, stream, prompt):
    names = ["model", "messages", "input", "instructions", "tools", "tool_choice", "stream", "store", "n"]
    parameters = dict.fromkeys(names, "theirs") | {"temperature": 0}
    plain = request(api, prompt, stream=stream)
    assert request(api, prompt, stream=stream, parameters=parameters) == plain | {"temperature": 0}


def test_a_null_parameter_removes_stream_options():
    assert "stream_options" not in request(parameters={"stream_options": None})


def test_parameters_are_left_out_where_they_would_be_refused():
    parameters = {"parallel_tool_calls": False, "stream_options": {"include_usage": True}}
    assert parameters.keys().isdisjoint(request(stream=False, parameters=parameters))
    assert parameters.keys() < request(prompt=WITH_TOOLS, parameters=parameters).keys()


def test_a_body_can_be_stored_and_holds_no_key(api):
    body = request(api, followed_by(QUESTION, UserMessage(text="half \ud83d and \x00")))
    assert_storable(body)
    assert "half \ufffd and \ufffd" in str(body)
    assert "sk-secret" not in str(body)


def test_tool_choice_is_never_sent_without_tools(api):
    assert request(api, replace(QUESTION, answering=True), answer_mode="tool_choice_none") == request(api)


def test_a_tool_with_no_schema_takes_an_object():
    prompt = replace(QUESTION, tools=(ToolSpec(name="now", description="", parameters={}),))
    assert request(prompt=prompt)["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {},
    }


def test_flattened_tool_work_keeps_the_roles_alternating():
    prompt = followed_by(
        after_tools(CALLING, answering=True), AssistantMessage(text="Six"), UserMessage(text="More")
    )
    assert request(prompt=prompt, answer_mode="flatten")["messages"][1:] == [
        {"role": "user", "content": 'When is high tide?\n\nResult of your tool tides, given {"a":1}:\n06:12'},
        {"role": "assistant", "content": "Six"},
        {"role": "user", "content": "More"},
    ]


@pytest.mark.parametrize("between", [(), (AssistantMessage(text=""),)])
def test_an_assistant_says_something_between_a_tool_result_and_the_user(between):
    prompt = followed_by(after_tools(CALLING), *between, UserMessage(text="Your reply was empty."))
    messages = request(prompt=prompt)["messages"][-3:]
    assert [message["role"] for message in messages] == ["tool", "assistant", "user"]
    assert messages[1]["content"]


def test_one_api_ignores_what_another_asked_to_have_replayed():
    chat = replace(CALLING, replay={"reasoning": {"reasoning_content": "private"}})
    responses = replace(CALLING, replay={"items": [{"type": "reasoning", "encrypted_content": "private"}]})
    assert request("responses", after_tools(chat)) == request("responses", after_tools(CALLING))
    assert request(prompt=after_tools(responses)) == request(prompt=after_tools(CALLING))


def test_a_call_is_required_only_while_tools_may_be_called(api):
    required, none = ({"type": "any"}, {"type": "none"}) if api == "anthropic" else ("required", "none")
    prompt = replace(WITH_TOOLS, must_call_tool=True)
    assert request(api, prompt)["tool_choice"] == required
    assert "tool_choice" not in request(api, replace(prompt, tools=()))
    assert (
        request(api, replace(prompt, answering=True), answer_mode="tool_choice_none")["tool_choice"] == none
    )
