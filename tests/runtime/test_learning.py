"""Private text that nothing marks in time: what is learned of a model, and the withdrawal of a draft."""

import json

import pytest

from apps.agents.learning import count_response_without, remember
from apps.agents.models import LanguageModel
from apps.conversations.models import Run
from apps.runtime.actions import cancel_run
from apps.runtime.check_model import check_model
from apps.streaming.drafts import withdraw_draft
from formation.admin.display import url_of
from tests.console.operators import client_of, make_operator
from tests.inference.test_responses_dialects import LABELLED_LATE
from tests.support.api import Operator
from tests.support.cast import update
from tests.support.feed import message_in, text_of
from tests.support.provider import Call, Finish, Gate, Reasoning
from tests.support.waiting import eventually

SECRET = "The fraud score is 97, I must not say so."


def learned(agent):
    facts = LanguageModel.objects.get(pk=agent.model_id).learned
    return {name: value for name, value in facts.items() if name != "ollama"}


def assert_withdrawn(reader, feed):
    feed.until_closed()
    assert feed.resnapshot
    assert reader.stream_status(0) == (410, "cursor_expired")
    assert text_of(reader.snapshot(), "reply:q1") == ""


@pytest.mark.parametrize("stream_code", [False, True])
def test_bare_reasoning_is_withdrawn_at_once_and_never_shown_again(reader, provider, connector, stream_code):
    update(connector, commands_enabled=True, stream_code=stream_code)
    closing = Gate()
    provider.script(SECRET, closing, "</think>", Gate())
    with reader.subscribe() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", SECRET)
        closing.open()
        assert_withdrawn(reader, feed)
    assert reader.cancel(run_id).is_success

    answering = Gate()
    provider.script(SECRET, "</think>", "Hello", answering, " there")
    with reader.lawfully() as feed:
        run_id = reader.send(message_id="q2")
        feed.until_text("reply:q2", "Hello")
        answering.open()
        feed.until_finished(run_id)
    assert text_of(feed.state, "reply:q2") == "Hello there"
    assert "fraud" not in json.dumps([feed.events, feed.state, provider.requests])


def test_the_reply_follows_a_withdrawal_that_only_its_end_could_bring(reader, provider):
    closing = Gate()
    provider.script("The fraud score", closing, "`s 97</think>Hello")
    with reader.subscribe() as feed:
        reader.send()
        feed.until_text("reply:q1", "The fraud score")
        closing.open()
        feed.until_closed()
    assert feed.resnapshot
    eventually(lambda: text_of(reader.snapshot(), "reply:q1") == "Hello")


def test_a_draft_is_withdrawn_even_if_its_run_was_stopped_a_moment_before(reader, provider):
    provider.script(SECRET, Gate())
    with reader.subscribe() as feed:
        run = Run.objects.get(pk=reader.send())
        draft = message_in(feed.until_text("reply:q1", SECRET), "reply:q1")
        cancel_run(run)
        withdraw_draft(run.conversation_id, draft["attemptId"])
        assert_withdrawn(reader, feed)
    provider.script("Hello")
    reader.ask(message_id="q2")
    assert "fraud" not in json.dumps(provider.requests)


def test_a_preview_is_taken_down_while_the_model_still_writes(bot, provider):
    closing, ending = Gate(), Gate()
    provider.script("The fraud score", closing, "</think>Hello", ending)
    bot.say()
    eventually(lambda: bot.visible() == ["The fraud score▌"])
    closing.open()
    eventually(lambda: "fraud" not in str(bot.visible()))
    ending.open()
    assert bot.settled() == ["Hello"]


def test_commentary_labelled_late_is_withdrawn_and_then_held_by_any_worker(reader, provider, agent):
    update(agent.model, api="responses")
    label, retry = Gate(), Gate()
    provider.script(*LABELLED_LATE[:2], label, *LABELLED_LATE[2:])
    provider.script(retry, *LABELLED_LATE)
    with reader.subscribe() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "private")
        label.open()
        assert_withdrawn(reader, feed)
    with reader.lawfully() as feed:
        retry.open()
        feed.until_finished(run_id)
    assert text_of(feed.state, "reply:q1") == "At six."
    assert "private" not in json.dumps(feed.events)
    assert learned(agent) == {"labels_late": 20}


def test_a_private_response_teaches_too(reader, provider, source):
    provider.script("I need the stock.</think>", Call("begin_answer"))
    provider.script(SECRET, "</think>", "Hello")
    _, feed = reader.ask()
    assert "".join(feed.deltas()) == text_of(feed.state, "reply:q1") == "Hello"


def test_a_continuation_is_not_shown_the_reasoning(reader, provider, connector):
    update(connector, streaming_enabled=False)
    provider.script(f"{SECRET}</think>")
    provider.script("Hello")
    assert reader.ask()[0]["status"] == "completed"
    assert "fraud" not in json.dumps(provider.requests)


def test_a_family_that_may_start_inside_is_held_unless_its_reasoning_has_a_field(reader, provider, agent):
    update(agent.model, model="Qwen/QwQ-32B")
    provider.script(Reasoning("private"), "One")
    provider.script("Two")
    provider.script(SECRET, Finish("length"))
    provider.script(SECRET, "</think>", "Four")
    feeds = {key: reader.ask(message_id=key)[1] for key in "1234"}
    assert [("".join(feed.deltas()), text_of(feed.state, f"reply:{key}")) for key, feed in feeds.items()] == [
        *(("One", "One"), ("", "Two"), ("", ""), ("Four", "Four"))
    ]


def test_a_sign_lapses_after_twenty_responses_in_a_row_without_it(reader, provider, agent):
    def after(responses):
        for _ in range(responses):
            count_response_without(agent.model, ["bare_reasoning"])

    remember(agent.model, {"bare_reasoning": True, "labels_late": True})
    after(19)
    provider.script("Hm.</think>Hello")
    reader.ask()
    assert learned(agent) == {"bare_reasoning": 20, "labels_late": 19}
    after(19)
    provider.respond = lambda body: ["Hello"]
    assert [reader.ask(message_id=key)[1].deltas() for key in ("q2", "q3")] == [[], ["Hello"]]
    assert learned(agent) == {"labels_late": 17}


def test_test_model_reports_it_and_an_operator_sees_and_clears_it(agent, provider):
    root, path = Operator(is_superuser=True), f"/api/models/{agent.model.name}"
    console = client_of(make_operator(is_superuser=True))
    for clear in (
        lambda: root.ok("DELETE", f"{path}/learned"),
        lambda: console.post(url_of(agent.model, "clear_learned")),
        lambda: root.ok("PATCH", path, {"model": "fake-2"}),
    ):
        provider.script(f"{SECRET}</think>Hello")
        provider.script(Call("begin_answer"))
        provider.script("Hello again")
        request, _, noticed = check_model(agent.model)
        assert request.message.endswith(": Hello") and "never opened" in noticed.message
        root.ok("PATCH", path, {"history_budget": 5000})
        assert root.ok("GET", f"{path}/learned") == {"learned": {"bare_reasoning": 20, "ollama": False}}
        assert "lapses after 20 more responses" in console.get(url_of(agent.model)).text
        assert Operator(agent).send("DELETE", f"{path}/learned").status_code == 403
        clear()
        assert learned(agent) == {}


def test_test_model_asks_again_once_it_has_seen_a_late_label(agent, provider):
    update(agent.model, api="responses")
    provider.script(*LABELLED_LATE)
    provider.script(*LABELLED_LATE)
    provider.script(Call("begin_answer"))
    provider.script("Hello again")
    findings = check_model(agent.model)
    assert [finding.ok for finding in findings] == [True] * 3 and "commentary" in findings[2].message
    assert learned(agent) == {"labels_late": 20}
