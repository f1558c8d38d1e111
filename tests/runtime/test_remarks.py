"""The two ways in which an agent with tools streams with no handoff: "Stream remarks too", and the provider's label."""

import json

import pytest

from apps.conversations.models import Input, Run
from apps.runtime.actions import cancel_run, decide_approval
from apps.runtime.models import Attempt
from apps.runtime.prompt.recipe import request_as_sent
from tests.inference.asking import exactly
from tests.inference.test_responses_dialects import added, completed, delta, done, message
from tests.support.cast import update
from tests.support.feed import message_in, run_in, text_of
from tests.support.provider import Call, Commentary, Finish, Gate, HttpError, Reasoning
from tests.support.waiting import eventually

REMARK = "Let me look."
LOOK_UP = Call("lookup", {"query": "MARK-ARGUMENT"})


@pytest.fixture
def remarks(connector, source):
    update(connector, stream_remarks=True)


@pytest.fixture
def labels(agent, source):
    update(agent.model, api="responses")


def purposes(run_id):
    return list(Attempt.objects.filter(run=run_id).values_list("purpose", flat=True))


def test_a_remark_stays_until_the_next_words_and_is_kept_nowhere(
    reader, provider, connector, remarks, webhook
):
    update(connector, stream_code=True)
    thinking, writing = Gate(), Gate()
    provider.script(Reasoning("MARK-REASONING"), REMARK, LOOK_UP)
    provider.script("\n\n", LOOK_UP)
    provider.script(thinking, "We have", writing, " 42.")
    with reader.lawfully() as feed:
        run_id = reader.send()
        remark = message_in(feed.until_text("reply:q1", REMARK), "reply:q1")["attemptId"]
        assert thinking.reached.wait(30)
        assert text_of(reader.snapshot(), "reply:q1") == REMARK
        thinking.open()
        assert message_in(feed.until_text("reply:q1", "We have"), "reply:q1")["attemptId"] != remark
        writing.open()
        feed.until_finished(run_id)
    assert text_of(feed.state, "reply:q1") == "We have 42."
    assert "MARK" not in json.dumps(feed.events) and "in stock" not in json.dumps(feed.events)
    assert webhook.wait_for("reply")["text"] == "We have 42." and REMARK not in json.dumps(webhook.accepted)
    assert purposes(run_id) == ["remarks", "remarks", "answer"]
    assert [request_as_sent(each).body for each in Attempt.objects.filter(run=run_id)] == provider.requests

    provider.script("Yes.")
    reader.ask(message_id="q2")
    assert REMARK not in json.dumps(provider.requests[-1])


def test_the_prompt_is_the_one_with_streaming_off(reader, provider, agent, connector, remarks):
    update(agent.model, require_handoff=True)
    provider.respond = lambda body: ["Hello."]
    assert reader.ask()[1].deltas() == ["Hello."]
    update(connector, streaming_enabled=False)
    assert reader.but(key="another").ask()[1].deltas() == []
    streamed, whole = ({k: v for k, v in each.items() if "stream" not in k} for each in provider.requests)
    assert streamed == whole


@pytest.mark.parametrize("ending", ["stop", "stop at an approval", "failure", "token limit"])
def test_a_run_that_ends_before_its_answer_leaves_an_empty_draft(reader, provider, source, remarks, ending):
    if ending == "stop at an approval":
        update(source, approval_required=["lookup"])
    provider.script(REMARK, {"stop": Gate(), "token limit": Finish("length")}.get(ending, LOOK_UP))
    if ending == "failure":
        provider.script(HttpError(401, "Incorrect API key"))
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", REMARK)
        if ending == "stop at an approval":
            feed.until(lambda state: run_in(state, run_id)["status"] == "waiting_input")
        if ending.startswith("stop"):
            cancel_run(Run.objects.get(pk=run_id))
        feed.until_finished(run_id)
    assert (text_of(feed.state, "reply:q1"), message_in(feed.state, "reply:q1")["status"]) == ("", "failed")
    provider.script("Yes.")
    reader.ask(message_id="q2")
    assert REMARK not in json.dumps(provider.requests[-1])


def test_a_remark_outlasts_an_approval_and_a_killed_worker(stack, reader, provider, source, tools, remarks):
    update(source, approval_required=["lookup"])
    provider.script(REMARK, LOOK_UP)
    provider.script("We ha", Gate())
    provider.script("We have 42.")
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until(lambda state: run_in(state, run_id)["status"] == "waiting_input")
        assert text_of(feed.state, "reply:q1") == REMARK
        decide_approval(Input.objects.get(run=run_id), approved=True, user=None)
        feed.until_text("reply:q1", "We ha")
        stack.worker.kill()
        stack.time_out_steps(stack.worker, [run_id])
        stack.worker.start()
        feed.until_finished(run_id)
    assert feed.deltas() == [REMARK, "We ha", "We have 42."]
    assert (text_of(feed.state, "reply:q1"), len(tools.calls)) == ("We have 42.", 1)


def test_a_call_written_as_text_is_made_properly_at_the_second_try(reader, provider, tools, remarks):
    provider.script('Looking. <tool_call>{"name": "lookup", "arguments": {}}</tool_call>')
    provider.script(LOOK_UP)
    provider.script("We have 42.")
    _, feed = reader.ask()
    assert provider.requests[1]["tools"] == provider.requests[0]["tools"]
    assert (feed.deltas(), len(tools.calls)) == (["Looking. ", "We have 42."], 1)


def test_a_chat_shows_the_remark_and_keeps_only_the_answer(bots, provider, source):
    gates = {bot.kind: (Gate(), Gate()) for bot in bots}

    def respond(body):
        if body["messages"][-1]["role"] == "user":
            return [REMARK, LOOK_UP]
        thinking, writing = gates[body["messages"][1]["content"]]
        return [thinking, "We have", writing, " 42."]

    provider.respond = respond
    for bot in bots:
        update(bot.connector, stream_remarks=True)
        bot.say(bot.kind)
    for step, text in enumerate([f"{REMARK}▌", "We have▌"]):
        eventually(lambda text=text: all(bot.visible() == [text] for bot in bots))
        for each in gates.values():
            each[step].open()
    assert [bot.settled() for bot in bots] == [["We have 42."]] * 3


def test_a_chat_keeps_no_remark_of_a_run_that_was_stopped_while_it_waited(bots, provider, source):
    update(source, approval_required=["lookup"])
    provider.respond = lambda body: [REMARK, LOOK_UP]
    for bot in bots:
        update(bot.connector, stream_remarks=True)
        bot.say()
    for bot in bots:
        cancel_run(eventually(lambda bot=bot: bot.runs.filter(status="waiting_input").first()))
    for bot in bots:
        assert REMARK not in str(bot.settled())
        assert bot.runs.get().previews.get().text == REMARK


def test_a_labelled_answer_streams_from_the_first_request(reader, provider, labels):
    gate = Gate()
    provider.script(Commentary("MARK-COMMENTARY"), LOOK_UP)
    provider.script(Commentary("MARK-COMMENTARY"), "We have", gate, " 42.")
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "We have")
        gate.open()
        feed.until_finished(run_id)
    assert text_of(feed.state, "reply:q1") == "We have 42."
    assert "MARK" not in json.dumps(feed.events)
    assert purposes(run_id) == ["work", "answer"]


def test_a_call_after_the_label_withdraws_the_draft_at_once_and_runs(reader, provider, tools, labels):
    calling, ending = Gate(), Gate()
    provider.script(REMARK, calling, LOOK_UP, ending)
    provider.script("We have 42.")
    with reader.subscribe() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", REMARK)
        calling.open()
        feed.until_closed()
    with reader.lawfully() as feed:
        assert text_of(feed.state, "reply:q1") == ""
        ending.open()
        feed.until_finished(run_id)
    assert (feed.deltas(), len(tools.calls)) == (["We have 42."], 1)


def test_a_chat_previews_a_labelled_answer_and_withdraws_one_that_a_call_follows(bots, provider, labels):
    calling, ending, writing = Gate(), Gate(), Gate()
    first = [Commentary("MARK-COMMENTARY"), REMARK, calling, LOOK_UP, ending]
    provider.respond = lambda body: ["We have", writing, " 42."] if "in stock" in json.dumps(body) else first
    for bot in bots:
        bot.say()
    eventually(lambda: all(bot.visible() == [f"{REMARK}▌"] for bot in bots))
    calling.open()
    eventually(lambda: not any(REMARK in str(bot.visible()) for bot in bots))
    ending.open()
    eventually(lambda: all(bot.visible() == ["We have▌"] for bot in bots))
    writing.open()
    assert [bot.settled() for bot in bots] == [["We have 42."]] * 3


@pytest.mark.parametrize(
    ("opens_as", "remarks_on", "streams"),
    [({}, False, False), ({"phase": "partial_answer"}, False, False), ({}, True, True)],
)
def test_text_with_no_timely_label_streams_only_as_a_remark(
    reader, provider, connector, labels, opens_as, remarks_on, streams
):
    update(connector, stream_remarks=remarks_on)
    gate = Gate()
    closed = done(message("m1", "Hello.", phase="final_answer"))
    steps = exactly(added(message("m1", **opens_as)), delta("m1", "Hello."), closed, completed())
    provider.script(*steps[:2], gate, *steps[2:])
    with reader.lawfully() as feed:
        run_id = reader.send()
        if streams:
            feed.until_text("reply:q1", "Hello.")
        gate.open()
        feed.until_finished(run_id)
    assert (text_of(feed.state, "reply:q1"), bool(feed.deltas())) == ("Hello.", streams)
