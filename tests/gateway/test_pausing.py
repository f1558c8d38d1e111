"""Pausing a conversation for people to answer, by the app or by the agent."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db.models import F

from apps.conversations.models import UNFINISHED, Conversation, Input, Run
from apps.delivery.models import Delivery
from apps.runtime.actions import decide_approval
from apps.runtime.handover import reply_as_staff
from tests.support.cast import update
from tests.support.feed import text_of
from tests.support.provider import Call, Gate, HttpError
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def may_hand_over(connector):
    update(connector, capabilities=["handover", "post", "rewrite"], commands_enabled=True)


def heard(webhook, count, *names):
    eventually(lambda: len(webhook.accepted) >= count)
    return [tuple(payload.get(name) for name in ("type", *names)) for payload in webhook.accepted]


def test_a_pause_cancels_runs_and_passes_every_message_on_until_it_ends(reader, provider, agent, webhook):
    provider.script("Half", Gate())
    with reader.lawfully() as feed:
        runs = [reader.send("One"), reader.send("Two", "q2"), reader.send("Hidden", "n1", role="app")]
        feed.until_text("reply:q1", "Half")
        assert reader.but(actor="another").pause().status_code == 403
        assert reader.pause().json() == reader.pause().json() == {"paused": True}
        assert [feed.until_finished(run)["status"] for run in runs] == ["cancelled"] * 3
        update(agent, daily_tokens_per_actor=1)
        assert reader.send("Three", "q3") is reader.send("Hidden", "n2", role="app") is None
        repeat = reader.post("events", message_id="q3", text="Three")
        assert repeat.json() == {"message_id": "q3", "run_id": None, "duplicate": True}
        edit = reader.post("events", message_id="q4", text="Four", replaces="q3")
        assert (edit.status_code, edit.json()["error"]["code"]) == (409, "conversation_busy")
        conversation = Conversation.objects.get(key=reader.key)
        replies = [
            reply_as_staff(conversation.pk, message_id="s1", text="Here", author_name="") for _ in "12"
        ]
        assert [is_new for _, is_new in replies] == [True, False]
    assert (feed.state["paused"], text_of(feed.state, "message:s1")) == (True, "Here")
    assert heard(webhook, 4, "message_id", "actor_id", "text") == [
        ("message", "q1", reader.actor, "One"),
        ("message", "q2", reader.actor, "Two"),
        ("message", "q3", reader.actor, "Three"),
        ("staff_message", "s1", reader.actor, "Here"),
    ]

    update(agent, daily_tokens_per_actor=None)
    with reader.lawfully() as feed:
        reader.pause(False)
    assert (feed.state["paused"], len(feed.state["runs"])) == (False, 3)
    provider.script("Back")
    assert reader.ask("Again", "q5")[0]["status"] == "completed"
    assert provider.requests[-1]["messages"][-1]["content"].startswith("Three\n\n")


@pytest.mark.parametrize("ending", ["completed", "failed", "cancelled"])
def test_the_agent_hands_over_however_its_turn_ends(reader, provider, agent, webhook, ending):
    update(agent, hand_over_when="The user asks for a person.")
    provider.script(gate := Gate(), Call("hand_over", {"reason": "Private reason"}))
    last = Gate()
    provider.script(
        *{"completed": ["One moment"], "failed": [HttpError(401, "No")], "cancelled": [last]}[ending]
    )
    with reader.lawfully() as feed:
        run_id, waiting = reader.send("A person, please"), reader.send("Now!", "q2")
        gate.open()
        if ending == "cancelled":
            assert last.reached.wait(10) and not reader.snapshot()["paused"]
            reader.cancel(run_id)
        assert feed.until_finished(run_id)["status"] == ending
        assert reader.snapshot()["paused"]
        assert feed.until_finished(waiting)["status"] == "cancelled"
    offered = {tool["function"]["name"]: tool["function"] for tool in provider.requests[0]["tools"]}
    assert offered.keys() == {"hand_over", "begin_answer"}
    assert offered["hand_over"]["description"].endswith("The user asks for a person.")
    assert "Private reason" not in json.dumps([feed.events, feed.state])
    assert heard(webhook, 2 + (ending != "cancelled"), "reason", "text")[-2:] == [
        ("handover", "Private reason", ""),
        ("message", None, "Now!"),
    ]


def test_without_the_capability_nothing_pauses(reader, provider, agent, connector):
    update(agent, hand_over_when="Always.")
    update(connector, capabilities=[])
    provider.script("Hello")
    reader.ask()
    assert "tools" not in provider.requests[0]
    assert reader.pause().json()["error"]["code"] == "capability_disabled"


def test_the_webhook_hears_of_an_approval_when_it_is_asked_and_when_it_ends(
    reader, provider, source, webhook
):
    update(source, approval_required=["lookup"])
    provider.script(Call("lookup", {}))
    provider.script("Not allowed")
    run_id = reader.send()
    asked = eventually(Input.objects.filter(run=run_id).first)
    decide_approval(asked, approved=False, user=None)
    approval = {"id": str(asked.pk), "tool": "lookup"}
    assert heard(webhook, 3, "approval") == [
        ("approval", approval | {"status": "pending"}),
        ("approval", approval | {"status": "denied"}),
        ("reply", None),
    ]


def test_racing_pauses_sends_and_answers_leave_each_message_answered_or_passed_on_once(
    reader, provider, webhook
):
    provider.respond = lambda body: ["Done"]
    chance = random.Random(7)
    moves = [(reader.send, "Hi", f"q{n}") for n in range(20)] + [
        (reader.pause, n % 2 == 0) for n in range(14)
    ]
    chance.shuffle(moves)
    with reader.lawfully() as feed, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda move: move[0](*move[1:]), moves))
        eventually(lambda: not Run.objects.filter(conversation__key=reader.key, status__in=UNFINISHED))
    paused = False
    for data in (event["data"] for event in feed.events):
        paused = data.get("conversation", {"paused": paused})["paused"]
        assert not paused or data.get("run", {"status": "cancelled"})["status"] == "cancelled"
    dealt_with = Delivery.objects.filter(conversation__key=reader.key).values_list(
        F("message__key"), flat=True
    )
    assert sorted(dealt_with) == sorted(f"q{n}" for n in range(20))
