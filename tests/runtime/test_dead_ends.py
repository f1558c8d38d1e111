"""No message, result or failure leaves a conversation unable to go on."""

import json
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.runtime.actions import decide_approval
from apps.runtime.models import Approval, Attempt
from apps.runtime.prompt.recipe import request_as_sent
from apps.runtime.prompt.wording import CUT_SHORT, FILTERED
from tests.support.cast import update
from tests.support.feed import message_in, text_of
from tests.support.provider import Call, Finish, Gate, HttpError, Reasoning, prompt_tokens
from tests.support.waiting import eventually

OVERFLOW = {"code": "provider_error", "reason": "context_overflow"}
REFUSED = {"code": "provider_error", "reason": "content_filtered"}


def shown(request):
    return [message["content"] for message in request["messages"][1:]]


def test_a_question_that_is_too_long_fails_alone(reader, provider):
    provider.context_window = 64_000
    provider.respond = lambda body: ["Hello."]
    reader.ask("I use Go 1.22")
    run, _ = reader.ask("长" * 70_000, "q2")
    assert run["error"] == OVERFLOW
    assert Attempt.objects.filter(run=run["id"]).count() == 2

    assert reader.ask("Hi", "q3")[0]["status"] == "completed"
    assert shown(provider.requests[-1])[0] == "I use Go 1.22"
    run, _ = reader.ask("Hi", "q4")
    assert Attempt.objects.filter(run=run["id"]).count() == 1


@pytest.mark.parametrize("api", ["chat_completions", "responses"])
def test_results_that_overflow_are_shortened(reader, provider, agent, source, tools, api):
    update(agent.model, api=api)
    provider.context_window = 32_000
    tools.behave("lookup", lambda query: f"{query} begins {'x' * 60_000}")
    provider.script(Reasoning("Three."), *(Call("lookup", {"query": name}) for name in "ABC"))
    provider.script(Call("begin_answer"))
    provider.script("Done.")
    run, _ = reader.ask()
    assert run["status"] == "completed"
    _, refused, shorter, _ = provider.requests
    assert prompt_tokens(shorter) <= prompt_tokens(refused) / 1.9
    assert all(f"{name} begins" in json.dumps(shorter) for name in "ABC")
    assert len(tools.calls) == 3
    assert [request_as_sent(each).body for each in Attempt.objects.filter(run=run["id"])] == provider.requests


def test_arguments_that_overflow_are_shortened(reader, provider, source, tools):
    provider.context_window = 32_000
    provider.script(Call("refund", {"query": "长" * 40_000}))
    provider.script("Done.")
    assert reader.ask()[0]["status"] == "completed"
    [asked] = shown(provider.requests[-1])
    assert "characters are left out here" in asked and "refunded" in asked
    assert len(tools.calls) == 1


def test_a_request_over_the_accounts_tokens_per_minute_is_shortened(reader, provider):
    too_large = HttpError(
        429, "Request too large for m on tokens per min (TPM): Limit 6000, Requested 12000."
    )
    provider.respond = lambda body: [too_large if prompt_tokens(body) > 6000 else "Hello."]
    assert reader.ask("word " * 9600)[0]["error"] == OVERFLOW
    assert reader.ask("Hi", "q2")[0]["status"] == "completed"


def test_a_filtered_exchange_keeps_only_the_outcomes_of_its_calls(reader, provider, source, tools):
    provider.filtered_word = "forbidden"
    tools.behave("refund", lambda: "a forbidden receipt")
    provider.script("Hello.")
    provider.script(Call("refund", {}))
    provider.script("Still here.")
    reader.ask("I use Go 1.22")
    run, _ = reader.ask("Refund it", "q2")
    assert run["error"] == REFUSED
    assert Attempt.objects.filter(run=run["id"]).count() == 2

    assert reader.ask("Hi", "q3")[0]["status"] == "completed"
    assert shown(provider.requests[-1])[:3] == [
        *("I use Go 1.22", "Hello."),
        f"{FILTERED}\n\n[Tool record: you called refund. It succeeded.]",
    ]


def test_history_that_the_filter_refuses_is_left_out_for_good(reader, provider, source):
    provider.script(Call("refund", {}))
    provider.respond = lambda body: ["Hello."]
    reader.ask("Something forbidden")
    provider.filtered_word = "forbidden"
    assert reader.ask("Hi", "q2")[0]["error"] == REFUSED
    assert reader.ask("I use Go 1.22", "q3")[0]["status"] == "completed"
    run, _ = reader.ask("Hi", "q4")
    assert Attempt.objects.filter(run=run["id"]).count() == 1
    assert shown(provider.requests[-1])[0].endswith("[Tool record: refund succeeded.]\n\nI use Go 1.22")


def test_a_refusal_in_unknown_words_does_not_block_the_conversation(reader, provider):
    provider.respond = lambda body: [HttpError(400, "Nope.") if "poison" in json.dumps(body) else "Hello."]
    runs = [reader.ask(text, text)[0] for text in ("poison", "more poison", "Hi", "Hi again")]
    assert [(run["status"], Attempt.objects.filter(run=run["id"]).count()) for run in runs] == [
        *(("failed", 1), ("failed", 2), ("completed", 2), ("completed", 1))
    ]


@pytest.mark.parametrize("streaming", [True, False])
def test_an_answer_that_reaches_the_token_limit_is_kept(reader, provider, connector, streaming):
    update(connector, streaming_enabled=streaming)
    provider.script("<think>private</think>" * (not streaming), "Run `make` and", Finish("length"))
    provider.script("then test.")
    run, feed = reader.ask()
    assert run["error"] == {"code": "truncated"}
    assert message_in(feed.state, "reply:q1")["status"] == "failed"
    assert text_of(feed.state, "reply:q1") == "Run `make` and"
    reader.ask("Go on", "q2")
    assert shown(provider.requests[-1])[1] == f"Run `make` and\n\n{CUT_SHORT}"


def test_text_that_might_have_led_to_a_call_is_not_kept(reader, provider, source):
    provider.script("I will look at the private notes and", Finish("length"))
    run, feed = reader.ask()
    assert run["error"] == {"code": "truncated"}
    assert "private notes" not in json.dumps(feed.state)


def test_a_call_written_as_text_gets_a_continuation_with_nothing_to_imitate(reader, provider, agent, source):
    update(agent.model, answer_mode="tool_choice_none", require_handoff=True)
    provider.script(Call("lookup", {}))
    provider.script(Call("begin_answer"))
    provider.script('<tool_call>{"name": "begin_answer", "arguments": {}}</tool_call>')
    provider.script("There are 42.")
    run, feed = reader.ask()
    assert text_of(feed.state, "reply:q1") == "There are 42."
    assert [body.get("tool_choice") for body in provider.requests] == ["required", "required", "none", None]
    continuation = provider.requests[-1]
    [asked] = shown(continuation)
    assert "tools" not in continuation and "42 in stock" in asked and "begin_answer" not in asked
    assert Attempt.objects.get(run=run["id"], inference=3).rejection_rule == "tool_call_as_text"


def test_a_call_written_as_text_keeps_the_tool_that_it_names(reader, provider, source, tools):
    provider.script('{"name": "lookup", "arguments": {}}')
    provider.script(Call("lookup", {}))
    provider.script(Call("begin_answer"))
    provider.script("There are 42.")
    _, feed = reader.ask()
    first, continuation, *_ = provider.requests
    assert continuation["tools"] == first["tools"] and "did not run" in shown(continuation)[-1]
    assert len(tools.called("lookup")) == 1
    assert "".join(feed.deltas()) == text_of(feed.state, "reply:q1") == "There are 42."

    provider.script('<tool_call>{"name": "weather"}</tool_call>')
    provider.script("I cannot say.")
    assert reader.ask(message_id="q2")[0]["status"] == "completed"
    assert "tools" not in provider.requests[-1]

    provider.respond = lambda body: ['lookup(query="x")']
    assert reader.ask(message_id="q3")[0]["error"] == {"code": "invalid_reply"}
    assert len(provider.requests) == 8


def test_after_a_gateway_timeout_the_turn_streams_privately(reader, provider, connector, source):
    update(connector, streaming_enabled=False)
    provider.script(HttpError(524, "A timeout occurred"))
    provider.script(Call("lookup", {}))
    provider.script("There are ", "42.")
    _, feed = reader.ask()
    assert [body["stream"] for body in provider.requests] == [False, True, True]
    assert (feed.deltas(), text_of(feed.state, "reply:q1")) == ([], "There are 42.")


def test_a_model_that_is_swapped_in_during_a_wait_follows_its_own_settings(reader, provider, agent, source):
    update(source, approval_required=["refund"])
    provider.script(Reasoning("For the first model."), Call("refund", {}))
    provider.script(Call("begin_answer"))
    provider.script("Refunded.")
    with reader.lawfully() as feed:
        run_id = reader.send()
        approval = eventually(Approval.objects.filter(run=run_id).first)
        update(agent.model, always_buffer=True, model="fake-2")
        decide_approval(approval, approved=True, user=None)
        feed.until_finished(run_id)
    assert (feed.deltas(), text_of(feed.state, "reply:q1")) == ([], "Refunded.")
    assert [body["stream"] for body in provider.requests] == [True, False, False]
    assert "For the first model." not in json.dumps(provider.requests[1:])
    assert "refunded" in json.dumps(provider.requests[1])


def _obey(body):
    """Does what the newest message's tag says."""
    messages = body["messages"]
    asked = [message["content"] for message in messages if message["role"] == "user"][-1]
    [(action, size)] = re.findall(r"<(\w+) (\d+)>", asked)[:1] or [("say", "5")]
    size, has_called = int(size), messages[-1]["role"] == "tool" or "(receipt r1)" in asked
    if action in ("call", "poison") and not has_called:
        word = "forbidden" if action == "poison" else "fine"
        return [Call("refund", {"query": f"{size} {word[::-1]}"})] * (1 + size % 5)
    return {
        "fail": [HttpError(400, "No")],
        "censor": ["Well", Finish("content_filter")],
        "cut": ["z" * size, Finish("length")],
        "stall": ["Well", Gate()],
        "garble": ["<think>"],
    }.get(action, ["y" * (size + 1)])


def _converse(reader, seed):
    chance = random.Random(seed)
    for number in range(6):
        size = chance.choice([3, 500, 9000, 30_000, 49_000])
        action = chance.choice(["say", "call", "call", "poison", "fail", "censor", "cut", "stall", "garble"])
        half = chance.choice("x长") * chance.choice([0, 200, 4000, 20_000, 49_000])
        text = f"<{action} {size + chance.randrange(5)}>{half}{chance.choice(['', '', 'forbidden'])}{half}"
        with reader.subscribe() as feed:
            run_id = reader.send(text, f"q{number}")
            if action == "stall" or chance.random() < 0.2:
                reader.cancel(run_id)
            feed.until_finished(run_id)
        if number == 5 or chance.random() < 0.4:
            assert reader.ask("Hi", f"hi{number}")[0]["status"] == "completed", (seed, number)


def test_hi_is_answered_after_any_sequence_of_messages(reader, provider, connector, source, tools):
    def padded(query):
        size, word = query.split()
        return f"{'长' * (int(size) // 2)}{word[::-1]}{'r' * (int(size) // 2)}"

    update(connector, commands_enabled=True)
    tools.behave("refund", padded)
    provider.context_window, provider.filtered_word, provider.respond = 4000, "forbidden", _obey
    seeds = range(int(os.environ.get("CONVERSATION_SEEDS", 3)))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda seed: _converse(reader.but(key=f"seed {seed}"), seed), seeds))
