"""Each server's own way of speaking Chat Completions works, or fails clearly."""

import json
import re

import pytest

from tests.inference.asking import WITH_TOOLS, after_tools, ask, chunk, counted, event, exactly
from tests.support.provider import Cut, Drop, Raw

ANSWER = json.dumps(chunk("stop", content="Flöd 🌊"), ensure_ascii=False)


def call(name=None, arguments=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


@pytest.mark.parametrize(
    "body",
    [
        f"data: {ANSWER}\n\n",
        f"data:{ANSWER}\r\n\r\ndata: [DONE]\r\n\r\n",
        f"\ufeffdata: {ANSWER}\r\r",
        f"data: {ANSWER}",
        f"id: 1\n: ping\n\ndata:\n\nevent: ping\ndata: alive\n\ndata: {ANSWER}\n\n",
        f"data: {ANSWER[:1]}\ndata: {ANSWER[1:]}\n\n",
        f"data: {ANSWER}\n\ndata: [DONE]\n\ndata: goodbye\n\n",
    ],
    ids=["no done", "crlf", "bom and cr", "no blank line", "empty events", "two lines", "trailing junk"],
)
async def test_any_framing_decodes_even_byte_by_byte(provider, body):
    provider.script(*(Raw(bytes([byte])) for byte in body.encode()), Cut())
    assert (await ask(provider)).turn.text == "Flöd 🌊"


async def test_done_is_no_finish_reason(provider):
    provider.script("At s", Raw(b"data: [DONE]\n\n"), Cut())
    assert (await ask(provider)).error.code == "truncated"


@pytest.mark.parametrize("ending", [[Raw(b'data: {"choices": [{"del'), Cut()], [Drop()]])
async def test_a_broken_stream_fails_even_if_finish_reasons_are_optional(provider, ending):
    provider.script("At s", *ending)
    assert (await ask(provider, allow_missing_finish_reason=True)).error.retryable


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream", "text/html"])
async def test_a_200_with_an_error_body_is_an_error(provider, api, stream, content_type):
    provider.script(
        Raw(b'{"error": {"message": "no such model"}}', headers={"Content-Type": content_type}), Cut()
    )
    outcome = await ask(provider, api, stream=stream, allow_missing_finish_reason=True)
    assert "no such model" in outcome.error.detail


async def test_a_server_that_ignores_stream_still_answers(provider):
    whole = {"choices": [{"message": {"content": "At six."}, "finish_reason": "stop"}]}
    provider.script(Raw(json.dumps(whole).encode(), headers={"Content-Type": "application/json"}), Cut())
    provider.script(Raw(f"data: {ANSWER}\n\n".encode(), headers={"Content-Type": "text/event-stream"}), Cut())
    assert (await ask(provider, stream=True)).pieces == ["At six."]
    assert (await ask(provider, stream=False)).turn.text == "Flöd 🌊"


@pytest.mark.parametrize(
    ("failure", "retryable"),
    [
        ({"object": "error", "message": "engine died", "code": 500}, True),
        ({"object": "error", "message": "too long", "code": 400}, False),
        ({"error": "engine died"}, True),
        ({"error": {"code": 429, "metadata": {"error_type": "rate_limit_exceeded"}}}, True),
        ({"error": {"code": 502, "metadata": {"error_type": "context_length_exceeded"}}}, False),
        ({"error": {"metadata": {"error_type": "payment_required"}}}, False),
        ({"error": {"type": "invalid_request_error", "code": "tool_use_failed"}}, True),
        ({"choices": [{"delta": {}, "error": {"code": 502}}]}, True),
        ({"choices": [], "x_groq": {"error": "over_capacity"}}, True),
        (chunk("error"), True),
        (chunk("insufficient_system_resource"), True),
        (chunk("tool_calls"), True),
        (chunk(refusal="I cannot help with that."), False),
        (chunk(content=7), True),
        (chunk(tool_calls=[call(arguments="{}", index=0)]), True),
    ],
)
async def test_a_later_stop_does_not_undo_a_failure(provider, failure, retryable):
    provider.script(*exactly(chunk(content="At"), failure | counted(5, 1), chunk("stop")))
    outcome = await ask(provider)
    assert (outcome.error.retryable, outcome.tokens) == (retryable, (5, 1))


async def test_a_token_limit_is_reported_even_if_the_connection_then_breaks(provider):
    provider.script(event(chunk("length", content="At")), Drop())
    assert "token limit" in str((await ask(provider)).error)


@pytest.mark.parametrize(
    ("ending", "tokens"),
    [
        ([chunk("stop")], None),
        ([chunk("stop") | counted(5, 2)], (5, 2)),
        ([chunk("STOP") | {"x_groq": counted(5, 2), "timings": {}}], (5, 2)),
        ([chunk("") | counted(5, 1), chunk("eos") | counted(5, 2), {"choices": [], "usage": None}], (5, 2)),
        ([chunk("stop") | counted(float("nan"), 2**70)], (None, None)),
        ([chunk("stop") | counted(True, -1)], (None, None)),
    ],
)
async def test_usage_is_the_last_one_reported_and_never_a_guess(provider, ending, tokens):
    provider.script(*exactly(chunk(content="At six."), *ending))
    outcome = await ask(provider)
    assert (outcome.turn.text, outcome.tokens) == ("At six.", tokens)


@pytest.mark.parametrize(
    "fragments",
    [
        [call("a", '{"n"', index=0, id="1"), call("b", index=1, id="2"), call(None, ": 1}", index=0)],
        [call("a", '{"n": 1}', index=0, id="1"), call("b", "{}", index=0, id="2")],
        [call("a", '{"n"', index=0, id="1"), call("a", ": 1}", index=0, id="1"), call("b", index=1, id="1")],
        [call("a", {"n": 1}, index=0), call("b", {}, index=1)],
        [call("a", '{"n": 1}'), call("b", "{}")],
    ],
    ids=["interleaved", "always index 0", "repeated name and id", "objects without ids", "names alone"],
)
async def test_call_fragments_become_distinct_calls(provider, fragments):
    provider.script(*exactly(*(chunk(tool_calls=[fragment]) for fragment in fragments), chunk("tool_calls")))
    outcome = await ask(provider, prompt=WITH_TOOLS)
    assert outcome.calls == [("a", '{"n": 1}'), ("b", "{}")]
    first, second = (request.id for request in outcome.turn.tool_requests)
    assert first != second
    assert re.fullmatch(r"2|[a-z0-9]{9}", second)


async def test_openrouter_reasoning_goes_back_joined_and_signed(provider):
    text = {"type": "reasoning.text", "format": "google-gemini-v1", "index": 0}
    encrypted = {"type": "reasoning.encrypted", "data": "blob", "id": "c1", "index": 0}
    details = [text | {"text": "Tides "}, text | {"text": "vary."}, text | {"signature": "sig"}, encrypted]
    thinking = [chunk(reasoning=detail.get("text"), reasoning_details=[detail]) for detail in details]
    provider.script(*exactly(*thinking, chunk("tool_calls", tool_calls=[call("tides", index=0, id="c1")])))
    provider.script("At six.")
    turn = (await ask(provider, "openrouter", WITH_TOOLS)).turn
    await ask(provider, "openrouter", after_tools(turn, answering=True))
    replayed = provider.requests[1]["messages"][2]
    assert replayed["reasoning_details"] == [text | {"text": "Tides vary.", "signature": "sig"}, encrypted]
    assert "reasoning" not in replayed


@pytest.mark.parametrize(("total", "output"), [(109, 74), (47, 12), (0, 12), (None, 12)])
async def test_reasoning_that_only_the_total_counts_is_output(provider, total, output):
    usage = {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": total}
    provider.script(*exactly(chunk("stop", content="At six.") | {"usage": usage}))
    assert (await ask(provider)).tokens == (35, output)
