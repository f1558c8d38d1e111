"""A turn with no tools, from the signed message to the reply."""

import pytest

from apps.conversations.models import Run
from apps.runtime.models import Attempt
from apps.runtime.prompt.recipe import request_as_sent
from tests.support.cast import update
from tests.support.feed import message_in, text_of
from tests.support.provider import Cut, Drop, Finish, Gate, HttpError, Reasoning, StreamError, Tokens


def attempts_of(run_id):
    return list(Attempt.objects.filter(run=run_id))


def said(request):
    return [(message["role"], message["content"]) for message in request["messages"]]


def drafts_in(feed):
    upserts = [event["data"]["message"] for event in feed.events if "message" in event["data"]]
    return [message for message in upserts if message["status"] == "streaming"]


def test_first_words_arrive_before_the_provider_finishes(reader, provider, agent):
    gate = Gate()
    provider.script("Hel", gate, "lo")
    with reader.lawfully() as feed:
        run_id = reader.send(actor_name="Reader")
        draft = message_in(feed.until_text("reply:q1", "Hel"), "reply:q1")
        assert (draft["status"], draft["runId"]) == ("streaming", run_id)
        assert draft["attemptId"] == str(attempts_of(run_id)[0].id)
        assert reader.snapshot() == feed.state
        gate.open()
        assert feed.until_finished(run_id) == {"id": run_id, "status": "completed", "messageId": "message:q1"}

    assert feed.deltas() == ["Hel", "lo"]
    assert [event["data"]["run"]["status"] for event in feed.events if "run" in event["data"]] == [
        "queued",
        "running",
        "completed",
    ]
    question, reply = ({**message, "createdAt": ""} for message in feed.state["messages"])
    assert question["actor"] == {"id": "reader-7", "kind": "user", "name": "Reader"}
    assert question["parts"][0]["format"] == "plain"
    assert reply == {
        "id": "reply:q1",
        "actor": {"id": str(agent.id), "kind": "agent", "name": "Assistant"},
        "status": "complete",
        "parts": [{"id": "text", "kind": "text", "text": "Hello", "format": "markdown", "streaming": False}],
        "runId": run_id,
        "createdAt": "",
    }
    run = Run.objects.get(pk=run_id)
    assert run.created_at < run.first_word_at < run.finished_at


def test_a_reader_resumes_on_another_process_with_no_second_model_call(stack, reader, provider):
    first, second = Gate(), Gate()
    provider.script("One", first, " two", second, " three")
    with reader.subscribe() as feed:
        run_id = reader.send()
        state = feed.until_text("reply:q1", "One")
    first.open()
    assert second.reached.wait(30)
    stack.web.kill()
    second.open()
    stack.web.start()
    with reader.subscribe(state) as resumed:
        assert resumed.until_finished(run_id)["status"] == "completed"
    assert "".join(resumed.deltas()) == " two three"
    assert state == reader.snapshot()
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    "ending", [Cut(), Drop(), StreamError("overloaded")], ids=lambda step: type(step).__name__
)
def test_a_retry_replaces_the_draft(reader, provider, ending):
    gate = Gate()
    provider.script("First try", gate, ending)
    provider.script("Second try")
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "First try")
        gate.open()
        assert feed.until_finished(run_id)["status"] == "completed"
    attempts = attempts_of(run_id)
    assert [attempt.status for attempt in attempts] == ["failed", "succeeded"]
    assert [(draft["attemptId"], draft["parts"][0]["text"]) for draft in drafts_in(feed)] == [
        (str(attempt.id), "") for attempt in attempts
    ]
    assert text_of(feed.state, "reply:q1") == "Second try"


def test_after_four_cut_streams_the_run_fails_and_its_draft_keeps_its_text(reader, provider):
    provider.respond = lambda body: [f"Try {len(provider.requests)}", Cut()]
    run, feed = reader.ask()
    assert (run["status"], run["error"]) == ("failed", {"code": "truncated"})
    assert len(provider.requests) == len(attempts_of(run["id"])) == 4
    draft = message_in(feed.state, "reply:q1")
    assert (draft["status"], draft["parts"][0]["streaming"], draft["parts"][0]["text"]) == (
        "failed",
        False,
        "Try 4",
    )


@pytest.mark.parametrize(
    ("steps", "code"),
    [([HttpError(401, "Incorrect API key")], "provider_error"), (["Half an", Finish("length")], "truncated")],
)
def test_an_answer_that_cannot_change_gets_one_attempt(reader, provider, steps, code):
    provider.script(*steps)
    run, _ = reader.ask()
    assert run["error"] == {"code": code}
    assert len(attempts_of(run["id"])) == 1


def test_a_retry_waits_as_long_as_the_provider_asks(reader, provider):
    provider.script(HttpError(429, "Slow down", retry_after=2))
    provider.script("Done")
    run, _ = reader.ask()
    throttled, retried = attempts_of(run["id"])
    assert (retried.started_at - throttled.finished_at).total_seconds() >= 2


def test_a_provider_that_stalls_is_given_up_on(reader, provider, agent):
    update(agent.model, idle_timeout_seconds=1)
    provider.script("And then", Gate())
    provider.script("Done")
    run, feed = reader.ask()
    assert [attempt.status for attempt in attempts_of(run["id"])] == ["failed", "succeeded"]
    assert text_of(feed.state, "reply:q1") == "Done"


def test_usage_is_the_providers_own_even_from_a_failed_attempt(reader, provider):
    provider.script("No count", Drop())
    provider.script("Counted", Tokens(30, 4), Cut())
    provider.script("Done", Tokens(31, 5))
    run, _ = reader.ask()
    attempts = attempts_of(run["id"])
    assert [(each.input_tokens, each.output_tokens) for each in attempts] == [(None, None), (30, 4), (31, 5)]
    assert attempts[0].usage is None
    assert attempts[2].usage["prompt_tokens"] == 31
    assert [request_as_sent(attempt).body for attempt in attempts] == provider.requests


def test_code_is_held_back_and_then_arrives_byte_for_byte(reader, provider):
    pieces = ["Try this:\n\n", "``", '`json\n{"a": "<b>"}\n', "```\n \u2028 "]
    provider.script(Reasoning("private"), *pieces)
    _, feed = reader.ask()
    assert "".join(feed.deltas()) == "Try this:\n\n"
    assert text_of(feed.state, "reply:q1") == "".join(pieces)


def test_half_an_emoji_and_nul_do_not_break_the_stream(reader, provider):
    gate = Gate()
    provider.script("Hi \ud83d", gate, "\ude00\x00 there\u2028")
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "Hi ")
        gate.open()
        feed.until_finished(run_id)
    assert "".join(feed.deltas()) == text_of(feed.state, "reply:q1") == "Hi 😀\ufffd there\u2028"


def test_a_model_that_starts_in_reasoning_streams_only_what_follows(reader, provider, agent):
    update(agent.model, starts_in_reasoning=True)
    provider.script("Let me think.</th", "ink>The answer.")
    _, feed = reader.ask()
    assert "".join(feed.deltas()) == text_of(feed.state, "reply:q1") == "The answer."


def test_a_refused_reply_gets_one_buffered_continuation(reader, provider):
    provider.script("Checking. ", '<tool_call>{"name": "x"}</tool_call>')
    provider.script("The answer.")
    run, feed = reader.ask()
    assert text_of(feed.state, "reply:q1") == "The answer."
    assert "".join(feed.deltas()) == "Checking. "
    assert len(drafts_in(feed)) == 2
    continuation = provider.requests[1]
    assert continuation["stream"] is False
    assert "tool call written as text" in said(continuation)[-1][1]

    provider.script(" ")
    provider.script("<think>only this</think>")
    run, _ = reader.ask(message_id="q2")
    assert run["error"] == {"code": "invalid_reply"}
    assert len(provider.requests) == 4


def test_an_envelope_is_buffered_and_must_meet_its_schema(reader, provider, agent):
    update(agent, reply_schema={"type": "object", "required": ["verdict"]})
    provider.script('{"opinion": 1}')
    provider.script('{"verdict": "yes"}')
    _, feed = reader.ask()
    assert [request["stream"] for request in provider.requests] == [False, False]
    assert '"required": ["verdict"]' in said(provider.requests[0])[0][1]
    assert "'verdict' is a required property" in said(provider.requests[1])[-1][1]
    assert not drafts_in(feed)
    [part] = message_in(feed.state, "reply:q1")["parts"]
    assert (part["text"], part["format"]) == ('{"verdict": "yes"}', "plain")


@pytest.mark.parametrize("reason", ["switched off", "always_buffer"])
def test_without_streaming_the_request_is_whole_and_there_is_no_draft(
    reader, provider, agent, connector, reason
):
    if reason == "always_buffer":
        update(agent.model, always_buffer=True)
    else:
        update(connector, streaming_enabled=False)
    provider.script("All ", "at once")
    _, feed = reader.ask()
    assert provider.requests[0]["stream"] is False
    assert not drafts_in(feed)
    assert text_of(feed.state, "reply:q1") == "All at once"


def test_runs_go_in_order_and_see_only_the_exchanges_before_them(reader, provider):
    gate = Gate()
    provider.script(gate, "A1")
    provider.script(HttpError(400, "No"))
    provider.script("A3")
    with reader.lawfully() as feed:
        runs = [reader.send(f"Q{number}", f"q{number}") for number in (1, 2, 3)]
        assert gate.reached.wait(30)
        assert [run["status"] for run in reader.snapshot()["runs"]] == ["running", "queued", "queued"]
        gate.open()
        feed.until_finished(runs[-1])
    system = said(provider.requests[0])[0]
    assert system[0] == "system" and system[1].startswith("Be brief.\n\nToday is ")
    assert said(provider.requests[0]) == [system, ("user", "Q1")]
    assert said(provider.requests[2]) == [
        *(system, ("user", "Q1"), ("assistant", "A1")),
        *(("user", "Q2"), ("assistant", "(No reply was given.)"), ("user", "Q3")),
    ]
