"""What every API promises, streamed and whole."""

import asyncio
import logging
import socket
import traceback
from contextlib import aclosing
from dataclasses import replace
from email.utils import formatdate
from time import time

import pytest

from apps.inference.types import AnswerText
from tests.inference.asking import WITH_TOOLS, after_tools, ask, endpoint_for, events_from, until
from tests.support.provider import (
    Call,
    Cut,
    Drop,
    FakeProvider,
    Finish,
    Gate,
    HttpError,
    Raw,
    Reasoning,
    StreamError,
    Tokens,
)


async def test_an_answer_arrives_with_usage_and_without_reasoning(provider, api, stream):
    provider.script(Reasoning("private"), "At ", "six\u2028\x85.", Tokens(9, 3))
    outcome = await ask(provider, api, stream=stream)
    assert outcome.turn.text == "At six\u2028\x85."
    assert outcome.tokens == (9, 3)
    assert [body["stream"] for body in provider.requests] == [stream]


async def test_first_words_arrive_before_the_provider_finishes(provider, api):
    gate = Gate()
    provider.script("At ", gate, "six")
    async with aclosing(events_from(endpoint_for(provider, api))) as events:
        assert await anext(events) == AnswerText("At ", is_labelled=api == "responses")
        gate.open()
        assert (await anext(events)).text == "six"


async def test_chunks_that_arrive_together_are_one_piece(provider, api):
    first, last = Gate(), Gate()
    provider.script("a", first, *"bcdef", last)
    async with aclosing(events_from(endpoint_for(provider, api))) as events:
        await anext(events)
        first.open()
        assert last.reached.wait(10)
        assert (await anext(events)).text == "bcdef"


@pytest.mark.parametrize("answer_mode", ["no_tools", "tool_choice_none", "flatten"])
async def test_a_strict_provider_accepts_a_whole_tool_round(provider, api, stream, answer_mode):
    provider.script(Reasoning("private"), Call("tides", {"port": "Wick"}), Call("no.such tool", '{"po'))
    provider.script("At six.")
    calling = await ask(provider, api, WITH_TOOLS, stream=stream)
    assert calling.calls == [("tides", '{"port": "Wick"}'), ("no.such tool", '{"po')]

    prompt = after_tools(calling.turn, answering=True)
    answer = await ask(provider, api, prompt, stream=stream, answer_mode=answer_mode)
    assert provider.rejections == []
    assert answer.turn.text == "At six."
    body = provider.requests[1]
    assert "06:12" in str(body)
    none, call_id = ({"type": "none"}, "tool_use_id") if api == "anthropic" else ("none", "call_id")
    assert ("tools" in body) == (body.get("tool_choice") == none) == (answer_mode == "tool_choice_none")
    assert (call_id in str(body)) == (answer_mode != "flatten")


@pytest.mark.parametrize(
    ("ending", "code", "retryable"),
    [
        (Cut(), "truncated", True),
        (Finish("length"), "truncated", False),
        (Finish("content_filter"), "provider_error", False),
        (Finish("aborted"), "provider_error", True),
        (StreamError("overloaded"), "provider_error", True),
    ],
)
async def test_a_bad_ending_is_an_error_that_keeps_its_usage(provider, api, stream, ending, code, retryable):
    provider.script("At s", Tokens(9, 2), ending)
    outcome = await ask(provider, api, stream=stream)
    assert (outcome.error.code, outcome.error.retryable, outcome.tokens) == (code, retryable, (9, 2))


async def test_a_reset_connection_is_worth_a_retry_that_the_sdk_does_not_make(provider, api, stream):
    provider.script("At s", Drop())
    outcome = await ask(provider, api, stream=stream)
    assert outcome.error.retryable
    assert outcome.usage is None
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("refusal", "retryable", "retry_after"),
    [
        (HttpError(400, "no"), False, None),
        (HttpError(402, "no"), False, None),
        (HttpError(408, "no"), True, None),
        (HttpError(429, "no", 7), True, 7),
        (HttpError(429, "no", 0.5), True, 0.5),
        (HttpError(429, "no", "9" * 400), True, 3600),
        (HttpError(429, "no", "nan"), True, None),
        (HttpError(429, "insufficient_quota"), False, None),
        (HttpError(503, "no", "Mon, 01 Jan 2001 00:00:00 GMT"), True, 0),
    ],
)
async def test_an_http_error_says_whether_and_when_to_retry(provider, refusal, retryable, retry_after):
    provider.script(refusal)
    error = (await ask(provider)).error
    assert (error.retryable, error.retry_after) == (retryable, retry_after)
    assert f"HTTP {refusal.status}" in str(error)
    assert len(provider.requests) == 1


async def test_retry_after_may_be_a_date(provider):
    provider.script(HttpError(503, "no", formatdate(time() + 1000, usegmt=True)))
    assert 800 < (await ask(provider)).error.retry_after <= 1000


async def test_a_redirect_is_not_followed(provider):
    provider.script(Raw(b"", status=307, headers={"Location": f"{provider.url}/chat/completions"}), Cut())
    assert "base_url" in str((await ask(provider)).error)
    assert len(provider.requests) == 1


async def test_an_unreachable_provider_names_the_setting(provider):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        error = (await ask(provider, base_url=f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1")).error
    assert error.retryable
    assert "base_url" in str(error)


async def test_only_a_400_on_the_answer_after_tools_names_answer_mode(provider, api):
    provider.script(Call("tides"))
    provider.respond = lambda body: [HttpError(400, "toolConfig is required")]
    turn = (await ask(provider, api, WITH_TOOLS)).turn
    assert "answer_mode" in str((await ask(provider, api, after_tools(turn, answering=True))).error)
    assert "answer_mode" not in str((await ask(provider, api, after_tools(turn))).error)
    assert "answer_mode" not in str((await ask(provider, api, replace(WITH_TOOLS, answering=True))).error)


@pytest.mark.parametrize("leave", ["cancel", "close"])
async def test_leaving_closes_the_request(provider, api, leave):
    provider.script("At ", Gate())
    events = events_from(endpoint_for(provider, api))
    await anext(events)
    if leave == "close":
        await events.aclose()
    else:
        waiting = asyncio.ensure_future(anext(events))
        await asyncio.sleep(0)
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting
    assert asyncio.all_tasks() == {asyncio.current_task()}
    await until(lambda: provider.disconnects)


async def test_cancelling_at_any_moment_of_a_whole_request_leaves_nothing_running(provider):
    provider.respond = lambda body: [Gate()]
    for turns_of_the_loop in range(40):
        asking = asyncio.create_task(ask(provider, stream=False))
        for _ in range(turns_of_the_loop):
            await asyncio.sleep(0)
        asking.cancel()
        await asyncio.wait([asking])
        assert asking.cancelled()
        assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_cancelling_closes_a_request_that_has_no_response_yet(provider, stream):
    provider.script(Gate())
    asking = asyncio.create_task(ask(provider, stream=stream))
    await until(lambda: provider.requests)
    asking.cancel()
    await until(lambda: provider.disconnects)


async def test_requests_share_a_connection(provider, api, stream):
    provider.respond = lambda body: ["At six."]
    for _ in range(3):
        await ask(provider, api, stream=stream)
    assert (len(provider.requests), len(provider.connections)) == (3, 1)


async def test_a_reset_of_a_shared_connection_sends_nothing_twice(provider):
    provider.script("At six.")
    provider.script(Drop())
    await ask(provider)
    assert "connection" in str((await ask(provider)).error)
    assert len(provider.requests) == 2


async def test_what_came_before_a_reset_is_kept(provider, api):
    provider.script("At s", Tokens(9, 2), Drop())
    outcome = await ask(provider, api)
    assert (outcome.streamed, outcome.tokens, outcome.error.retryable) == ("At s", (9, 2), True)


@pytest.mark.parametrize(
    "response", [b"SSH-2.0\r\n", b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnot a size\r\n"]
)
async def test_a_server_that_speaks_no_http_is_a_broken_connection(provider, response):
    async def answer(reader, writer):
        await reader.readuntil(b"high tide")
        writer.write(response)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        error = (await ask(provider, base_url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")).error
    assert "connection" in str(error)
    assert provider.api_key not in error.detail


async def test_hundreds_of_streams_are_open_at_once(provider):
    gate = Gate()
    provider.respond = lambda body: ["At ", gate, "six"]
    outcomes = asyncio.gather(*(ask(provider) for _ in range(320)))
    await until(lambda: len(provider.requests) == 320)
    gate.open()
    assert {outcome.turn.text for outcome in await outcomes} == {"At six"}


async def test_a_wrong_key_is_named_and_never_repeated(provider):
    error = (await ask(provider, api_key="sk-wrong-key")).error
    assert not error.retryable
    assert "api_key" in str(error)
    assert "Incorrect API key provided: Bearer [api_key]" in error.detail


async def test_no_key_is_needed_and_the_environment_lends_none(monkeypatch, api):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: Bearer ambient")
    with FakeProvider(api_key="") as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/ambient")
        provider.script("At six.")
        assert (await ask(provider, api)).turn.text == "At six."
    assert "ambient" not in str(provider.headers[0])
    assert "Authorization" not in provider.headers[0]


@pytest.mark.parametrize(
    "suffix", ["/", " \r\n", "/chat/completions", "/responses/", "/?api-version=preview"]
)
async def test_settings_work_as_people_paste_them(provider, api, suffix):
    provider.script("At six.")
    outcome = await ask(provider, api, base_url=f" {provider.url}{suffix}", api_key=f" {provider.api_key}\n")
    assert outcome.turn.text == "At six."


@pytest.mark.parametrize(
    "setting",
    [
        {"api_key": "sk-a\nb"},
        {"api_key": "sk-…"},
        {"base_url": "v1"},
        {"base_url": "http://"},
        {"base_url": "http://127.0.0.1:x"},
    ],
)
async def test_an_unusable_setting_is_named(provider, setting):
    error = (await ask(provider, **setting)).error
    assert next(iter(setting)) in str(error)
    assert not error.retryable


async def test_logs_and_tracebacks_hold_no_body_and_no_key(provider, api, caplog):
    for logger in (None, "openai", "httpx_aiohttp", "httpx2", "aiohttp"):
        caplog.set_level(logging.DEBUG, logger)
    provider.script(Reasoning("marker"), "marker", StreamError("marker"))
    provider.script(HttpError(500, "marker"))
    provider.script(Raw(b"data: marker\n\n"))
    provider.script(Finish("marker"))
    errors = [(await ask(provider, api)).error for _ in range(4)]
    assert all("marker" in error.detail for error in errors)
    printed = caplog.text + "".join(line for error in errors for line in traceback.format_exception(error))
    assert "HTTP" in caplog.text
    assert not any(private in printed for private in ("marker", "high tide", provider.api_key))


async def test_a_models_headers_are_sent_and_never_repeated(provider, api):
    provider.script(HttpError(403, "Team 1 may not use gateway-token."))
    headers = {"X-Team": "1", "X-Gateway": "Bearer gateway-token", "Content-Length": "2"}
    error = (await ask(provider, api, headers=headers)).error
    assert (provider.headers[0]["X-Team"], provider.headers[0]["X-Gateway"]) == ("1", "Bearer gateway-token")
    assert "Team 1 may not use [header]." in error.detail


async def test_openais_formats_go_through_its_sdk_with_no_retry(provider, api, caplog):
    caplog.set_level(logging.DEBUG, "openai")
    provider.respond = lambda body: [HttpError(500, "Sorry.", retry_after=0)]
    await ask(provider, api)
    assert len(provider.requests) == 1
    assert any(record.name.startswith("openai") for record in caplog.records) == (api != "anthropic")


async def test_a_models_header_replaces_the_formats_own(provider):
    provider.script("At six.")
    await ask(provider, api_key="unused", headers={"authorization": f"Bearer {provider.api_key}"})
    assert provider.headers[0].get_all("Authorization") == [f"Bearer {provider.api_key}"]
