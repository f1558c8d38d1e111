"""Faults that other projects have had with model streams. Each test links to the public report."""

import pytest

from apps.runtime.replies.guard import ReplyGuard
from apps.runtime.replies.validation import validate_reply
from tests.inference.asking import WITH_TOOLS, after_tools, ask, chunk, counted, exactly
from tests.support.provider import Call, Commentary, Cut, Finish, Reasoning, Tokens

TIDES_CALL = {"index": 0, "id": "c1", "function": {"name": "tides", "arguments": "{}"}}


def published(outcome, *, starts_in_reasoning):
    """The draft and the reply."""
    guard = ReplyGuard(starts_in_reasoning=starts_in_reasoning, tool_names=())
    draft = "".join(map(guard.feed, outcome.streamed))
    return draft, validate_reply(
        outcome.turn.text, starts_in_reasoning=starts_in_reasoning, reply_schema=None, tool_names=()
    ).text


async def test_a_cut_stream_gets_no_invented_finish_or_usage(provider, api):
    """https://github.com/BerriAI/litellm/issues/40260"""
    provider.script("At s", Cut())
    outcome = await ask(provider, api)
    assert (outcome.turn, outcome.usage, outcome.error.code) == (None, None, "truncated")


async def test_a_missing_finish_reason_passes_only_for_a_model_marked_so(provider, api, stream):
    """https://github.com/pydantic/pydantic-ai/issues/6610"""
    provider.respond = lambda body: ["At six.", Cut()]
    assert "allow_missing_finish_reason" in str((await ask(provider, api, stream=stream)).error)
    assert (await ask(provider, api, stream=stream, allow_missing_finish_reason=True)).turn.text == "At six."


async def test_an_incomplete_response_is_truncated_and_keeps_its_usage(provider):
    """https://github.com/BerriAI/litellm/pull/37710"""
    provider.script(Reasoning("long"), Tokens(8, 64), Finish("length"))
    outcome = await ask(provider, "responses")
    assert (outcome.error.code, outcome.tokens) == ("truncated", (8, 64))


async def test_two_finish_chunks_finish_once(provider):
    """https://github.com/langchain-ai/langchain/pull/38349"""
    provider.script(*exactly(chunk("stop", content="At six."), chunk("stop", content="") | counted(8, 3)))
    outcome = await ask(provider, "openrouter")
    assert (outcome.turn.text, outcome.tokens) == ("At six.", (8, 3))


@pytest.mark.parametrize("choices", [{"choices": []}, {"choices": None}, {}])
async def test_a_usage_chunk_needs_no_choices(provider, choices):
    """https://github.com/Effect-TS/effect/pull/6117"""
    provider.script(*exactly(chunk("stop", content="At six."), choices | counted(8, 3)))
    outcome = await ask(provider)
    assert (outcome.turn.text, outcome.tokens) == ("At six.", (8, 3))


async def test_filter_chunks_are_skipped_but_their_verdict_counts(provider):
    """https://github.com/openai/openai-python/issues/2313"""
    answer = [{"id": "", "choices": [], "prompt_filter_results": []}, chunk("stop", content="At six.")]
    for verdict in (None, "content_filter"):
        provider.script(
            *exactly(*answer, {"choices": [{"finish_reason": verdict, "content_filter_results": {}}]})
        )
    assert (await ask(provider)).turn.text == "At six."
    assert "content filter" in str((await ask(provider)).error)


async def test_calls_need_no_index_or_finish_reason_of_their_own_and_keep_signatures(provider):
    """https://github.com/open-webui/computer/issues/224"""
    signature = {"google": {"thought_signature": "c2ln"}}
    fragments = [
        {"id": "c1", "function": {"name": "tides", "arguments": '{"port":'}},
        {"function": {"arguments": '"Wick"}'}},
        {"extra_content": signature},
        {"id": "c2", "function": {"name": "tides", "arguments": '{"port":"Oban"}'}},
    ]
    provider.script(*exactly(*(chunk(tool_calls=[fragment]) for fragment in fragments), chunk("stop")))
    provider.script("At six.")
    outcome = await ask(provider, prompt=WITH_TOOLS)
    assert outcome.calls == [("tides", '{"port":"Wick"}'), ("tides", '{"port":"Oban"}')]
    await ask(provider, prompt=after_tools(outcome.turn))
    replayed = provider.requests[1]["messages"][2]["tool_calls"]
    assert [call.get("extra_content") for call in replayed] == [signature, None]


async def test_only_the_text_parts_of_a_content_list_are_the_answer(provider):
    """https://github.com/openclaw/openclaw/pull/68418"""
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "private"}]}
    provider.script(
        *exactly(chunk(content=[thinking, {"type": "text", "text": "At "}]), chunk("stop", content="six."))
    )
    assert (await ask(provider)).turn.text == "At six."


async def test_commentary_is_no_part_of_the_answer(provider, stream):
    """https://github.com/openclaw/openclaw/issues/61734"""
    provider.script(Commentary("private"), "At six.", Commentary("private"))
    assert (await ask(provider, "responses", stream=stream)).turn.text == "At six."


async def test_reasoning_that_the_template_opened_stays_private(provider):
    """https://github.com/jundot/omlx/pull/2043"""
    provider.script("They want tides.", "</thi", "nk>At ", "six.")
    assert published(await ask(provider), starts_in_reasoning=True) == ("At six.", "At six.")


async def test_only_the_final_channel_is_released(provider):
    """https://github.com/Augustas11/macprovider/issues/743"""
    provider.script("analysis", "They want tides.", "assistant", "final", "At six.")
    assert published(await ask(provider), starts_in_reasoning=False) == ("", "At six.")


@pytest.mark.parametrize("reasoning", ["They want tides.", ""])
async def test_reasoning_goes_back_with_its_call_even_when_empty(provider, reasoning):
    """https://github.com/anomalyco/opencode/issues/24722"""
    provider.script(
        *exactly(chunk(reasoning_content=reasoning), chunk("tool_calls", tool_calls=[TIDES_CALL]))
    )
    provider.script("At six.")
    turn = (await ask(provider, prompt=WITH_TOOLS)).turn
    await ask(provider, prompt=after_tools(turn, answering=True))
    assert turn.text == ""
    assert provider.requests[1]["messages"][2]["reasoning_content"] == reasoning


async def test_half_an_emoji_waits_for_its_other_half(provider, api):
    """https://github.com/elie222/rakazo/issues/416"""
    provider.script("Surf \ud83c", "", "\udf0a up \udf0a", " \ud83c")
    assert (await ask(provider, api)).turn.text == "Surf 🌊 up \ufffd \ufffd"


async def test_nul_is_replaced_everywhere(provider, api, stream):
    """https://github.com/opensanctions/poliloom/issues/138"""
    provider.script(Reasoning("a\x00"), "b\x00", Call("c\x00", '{"d": "\x00"}'))
    outcome = await ask(provider, api, WITH_TOOLS, stream=stream)
    assert (outcome.turn.text, outcome.calls) == ("b\ufffd", [("c\ufffd", '{"d": "\ufffd"}')])


async def test_signed_thinking_goes_back_only_under_an_unchanged_prefix(provider):
    """https://github.com/anomalyco/opencode/issues/48637"""
    thinking = [{"type": "reasoning.text", "text": "hm", "signature": "s", "format": "anthropic-claude-v1"}]
    provider.script(*exactly(chunk("tool_calls", reasoning_details=thinking, tool_calls=[TIDES_CALL])))
    provider.respond = lambda body: ["At six."]
    prompt = after_tools((await ask(provider, "openrouter", WITH_TOOLS)).turn, answering=True)
    await ask(provider, "openrouter", prompt, answer_mode="tool_choice_none")
    await ask(provider, "openrouter", prompt, answer_mode="no_tools")
    first, appended, changed = provider.requests
    assert (appended["tools"], appended["messages"][:2]) == (first["tools"], first["messages"])
    assert appended["messages"][2]["reasoning_details"] == thinking
    assert "reasoning_details" not in changed["messages"][2]
