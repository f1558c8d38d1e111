"""Ollama never gets a prompt that it would cut."""

from base64 import b64encode
from dataclasses import replace

import pytest

from apps.inference.formats.table import WIRE_FORMATS
from apps.inference.ollama import window
from apps.inference.types import AssistantMessage, UserMessage
from tests.inference.asking import QUESTION, WITH_TOOLS, after_tools, ask, showing
from tests.support.files import png
from tests.support.provider import Call, Exchange, Finish, Ollama, Tokens


@pytest.fixture(params=["chat_completions", "responses", "anthropic"])
def api(request):
    return request.param


@pytest.fixture
def ollama(provider):
    provider.ollama = Ollama(window=400)
    return provider.ollama


def after(words):
    earlier = (UserMessage(text="tide " * words), AssistantMessage(text="Noted."))
    return replace(QUESTION, messages=(*earlier, *QUESTION.messages))


def limit_in(body):
    return body.get("max_tokens") or body.get("max_output_tokens")


@pytest.mark.parametrize("words", [360, 4000], ids=["no room to answer", "too long"])
async def test_a_prompt_that_would_be_cut_is_never_sent(provider, ollama, api, words):
    error = (await ask(provider, api, after(words))).error
    assert (error.reason, provider.requests, ollama.cut) == ("context_overflow", [], [])
    assert "400 tokens" in str(error) and error.fits_fraction * words < 400


@pytest.mark.parametrize(("given", "sent"), [(None, 277), (5000, 277), (20, 20)])
async def test_the_answer_is_given_only_the_room_that_is_left(provider, ollama, api, given, sent):
    provider.script("At six.")
    parameters = {WIRE_FORMATS[api].token_limit_field: given} if given else {}
    outcome = await ask(provider, api, after(100), parameters=parameters)
    assert (outcome.turn.text, outcome.learned) == ("At six.", {"ollama": True})
    assert limit_in(provider.requests[0]) == sent


@pytest.mark.parametrize(("words", "reason"), [(300, "context_overflow"), (10, "token_limit")])
async def test_an_answer_that_fills_the_window_blames_a_long_prompt(provider, ollama, api, words, reason):
    # Its Responses API calls such an answer completed.
    ending = [] if api == "responses" else [Finish("length")]
    provider.respond = lambda body: ["At s", Tokens(words, limit_in(body)), *ending]
    assert (await ask(provider, api, after(words))).error.reason == reason


async def test_the_trial_has_the_tools_and_their_work(provider, ollama, api):
    provider.script(Call("tides", {"port": "Wick"}))
    provider.script("At six.")
    turn = (await ask(provider, api, WITH_TOOLS)).turn
    await ask(provider, api, after_tools(turn))
    *_, called, result = ollama.trials[1]["messages"]
    assert called["tool_calls"][0]["function"] == {"name": "tides", "arguments": {"port": "Wick"}}
    assert (result["role"], result["tool_name"], result["content"]) == ("tool", "tides", "06:12")
    assert ollama.trials[1]["tools"][0]["function"]["description"] == "Tide times."


async def test_the_trial_has_the_images(provider, ollama, api):
    async def read(*_):
        return png()

    ollama.window = 4000
    provider.script("A square.")
    await ask(provider, api, **showing(len(png()), read))
    last = ollama.trials[0]["messages"][-1]
    assert (last["content"], last["images"]) == ("Thïs?", [b64encode(png()).decode()])


@pytest.mark.parametrize("hangs_up", [False, True])
async def test_a_server_that_never_says_what_it_is_is_soon_not_asked(provider, monkeypatch, hangs_up):
    def ignore(exchange):
        exchange.close_connection = hangs_up

    monkeypatch.setattr(Exchange, "do_GET", ignore)
    monkeypatch.setattr(window, "_CHECK_SECONDS", 0.05)
    provider.respond = lambda body: ["At six."]
    learned, verdicts = {}, []
    for _ in range(3):
        outcome = await ask(provider, learned=learned)
        learned |= outcome.learned
        verdicts.append((outcome.turn.text, learned.get("ollama")))
    assert verdicts == [("At six.", None), ("At six.", None), ("At six.", False)]


async def test_another_server_is_asked_what_it_is_until_it_has_answered_once(provider, api):
    provider.respond = lambda body: ["At six."]
    assert (await ask(provider, api, api_key="sk-wrong")).learned == {}
    learned = (await ask(provider, api)).learned
    await ask(provider, api, learned=learned)
    assert provider.gets == ["/api/ps"] * 2
