"""Phases, endings and replay in the Responses API."""

from dataclasses import replace

import pytest

from apps.inference.types import UserMessage
from tests.inference.asking import QUESTION, WITH_TOOLS, after_tools, ask, exactly
from tests.support.provider import Call, Commentary, Reasoning, Tokens


def message(item_id, text=None, **fields):
    content = [] if text is None else [{"type": "output_text", "text": text}]
    return {"type": "message", "id": item_id, "role": "assistant", "content": content, **fields}


def added(item, index=0):
    return {"type": "response.output_item.added", "output_index": index, "item": item}


def done(item, index=0):
    return {"type": "response.output_item.done", "output_index": index, "item": item}


def delta(item_id, text, index=0):
    return {"type": "response.output_text.delta", "item_id": item_id, "output_index": index, "delta": text}


def completed(*output):
    return {"type": "response.completed", "response": {"status": "completed", "output": output}}


LABELLED_LATE = exactly(
    added(message("m1")),
    delta("m1", "private"),
    done(message("m1", "private", phase="commentary")),
    added(message("m2"), 1),
    delta("m2", "At six.", 1),
    done(message("m2", "At six.", phase="final_answer"), 1),
    completed(),
)


@pytest.mark.parametrize(
    "events",
    [
        [added(message("m")), delta("m", "At "), delta("m", "six."), completed(message("m", "At six."))],
        [delta("m", "At six."), completed()],
        [added(message("m")), done(message("m", "At six.")), completed(message("m", "At six."))],
        [completed(message("m", "At six."))],
        [
            added(message("a")),
            delta("b", "At six."),
            done(message("c", "At six.")),
            completed(message("d", "At six.")),
        ],
        [{"type": "response.novel.delta", "delta": "private"}, delta("m", "At six."), completed()],
    ],
    ids=["no done", "deltas alone", "no deltas", "ending alone", "changing ids", "unknown event"],
)
async def test_text_counts_once_whichever_events_carry_it(provider, events):
    provider.script(*exactly(*events))
    assert (await ask(provider, "responses")).turn.text == "At six."


async def test_two_messages_are_two_paragraphs(provider, stream):
    provider.script("At six.", Reasoning("private"), "Or so.")
    assert (await ask(provider, "responses", stream=stream)).turn.text == "At six.\n\nOr so."


async def test_commentary_labelled_late_is_held_where_tools_invite_it(provider):
    provider.script(*LABELLED_LATE)
    assert (await ask(provider, "responses", WITH_TOOLS)).turn.text == "At six."


async def test_commentary_labelled_late_is_held_once_the_run_has_shown_phases(provider):
    provider.script(Commentary("Looking."), Call("tides"))
    provider.script(*LABELLED_LATE)
    turn = (await ask(provider, "responses", WITH_TOOLS)).turn
    assert (await ask(provider, "responses", after_tools(turn, answering=True))).turn.text == "At six."


async def test_commentary_labelled_late_without_warning_fails_once(provider):
    provider.respond = lambda body: LABELLED_LATE
    first = await ask(provider, "responses")
    assert (first.error.retryable, first.learned) == (True, {"labels_late": True})
    second = await ask(provider, "responses", learned=first.learned)
    assert (second.streamed, second.learned["labels_late"]) == ("At six.", True)


async def test_commentary_labelled_in_time_teaches_nothing(provider, stream):
    provider.script(Commentary("Looking."), "At six.")
    assert "labels_late" not in (await ask(provider, "responses", stream=stream)).learned


@pytest.mark.parametrize(
    ("failure", "retryable"),
    [
        ({"type": "error", "code": "server_error", "message": "Try again."}, True),
        ({"type": "response.failed", "response": {"error": {"code": "invalid_prompt"}}}, False),
        ({"type": "response.failed", "response": {}}, True),
        ({"type": "response.completed", "response": {"status": "incomplete"}}, True),
        ({"type": "response.refusal.delta", "delta": "I cannot help with that."}, False),
        (done(message("r", content=[{"type": "refusal", "refusal": "No."}]), 1), False),
    ],
)
async def test_a_later_completion_does_not_undo_a_failure(provider, failure, retryable):
    provider.script(*exactly(delta("m", "At"), failure, completed()))
    assert (await ask(provider, "responses")).error.retryable == retryable


async def test_a_response_that_spent_its_whole_token_limit_is_truncated(provider, stream):
    provider.respond = lambda body: ["At s", Tokens(9, 3)]
    spent = await ask(provider, "responses", stream=stream, parameters={"max_output_tokens": 3})
    spare = await ask(provider, "responses", stream=stream, parameters={"max_output_tokens": 4})
    assert (spent.error.code, spent.tokens, spare.error) == ("truncated", (9, 3), None)


async def test_output_is_replayed_in_order_with_its_phases(provider, stream):
    provider.script(Reasoning("private"), Commentary("Looking."), Call("tides", {"port": "Wick"}))
    provider.script("At six.")
    turn = (await ask(provider, "responses", WITH_TOOLS, stream=stream)).turn
    await ask(provider, "responses", after_tools(turn))
    _, reasoning, commentary, call, result = provider.requests[1]["input"]
    assert reasoning["encrypted_content"].startswith("blob")
    assert (commentary["phase"], commentary["content"][0]["text"]) == ("commentary", "Looking.")
    assert (call["arguments"], call["call_id"]) == ('{"port": "Wick"}', result["call_id"])


async def test_reasoning_without_its_blob_is_not_replayed_nor_are_ids(provider):
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "tides", "arguments": "{}"}
    provider.script(*exactly(completed({"type": "reasoning", "id": "rs_1", "summary": []}, call)))
    provider.script("At six.")
    turn = (await ask(provider, "responses", WITH_TOOLS)).turn
    await ask(provider, "responses", after_tools(turn))
    assert provider.requests[1]["input"][1] == {name: call[name] for name in call if name != "id"}


async def test_reasoning_is_not_replayed_without_what_followed_it(provider):
    provider.script("Wait.", Reasoning("private"), Call("tides"))
    provider.script("At six.")
    turn = replace((await ask(provider, "responses")).turn, tool_requests=())
    prompt = replace(QUESTION, messages=(*QUESTION.messages, turn, UserMessage(text="Call nothing.")))
    assert (await ask(provider, "responses", prompt)).turn.text == "At six."
    assert "private" not in str(provider.requests[1])
