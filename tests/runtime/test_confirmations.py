"""Tool calls that wait for the person who asked."""

import json
from datetime import timedelta

import pytest
from django.db.models.functions import Now

from apps.conversations.models import Input, Run
from apps.runtime import retention
from apps.runtime.actions import decide_approval
from apps.runtime.models import Approval
from apps.runtime.responding import respond
from apps.runtime.tools.inputs import not_yet_woken
from apps.streaming import backfill
from apps.streaming.models import Event, FeedInput
from formation.errors import Refusal
from tests.support.api import Operator, code_of, conform, documented_body
from tests.support.cast import update
from tests.support.feed import run_in
from tests.support.provider import Call
from tests.support.scratch import sql
from tests.support.waiting import eventually
from tests.support.writes import conversation_of


@pytest.fixture(autouse=True)
def refunds_need_confirming(connector, source, provider):
    update(connector, capabilities=["confirm"], commands_enabled=True)
    update(source, confirmation_required=["refund"])
    provider.script(Call("refund", {"query": "order 9"}))
    provider.respond = lambda body: ["Done"]


@pytest.fixture
def waiting(reader, webhook):
    """The pending input, and the subscription that follows its run."""
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until(lambda state: run_in(state, run_id)["status"] == "waiting_input")
        [pending] = feed.state["inputs"]
        yield pending, feed


def test_a_confirmation_survives_a_killed_worker_and_runs_its_tool_once(
    stack, reader, tools, webhook, waiting
):
    pending, feed = waiting
    shown = {"kind": "confirmation", "tool": "refund", "title": "refund", "arguments": {"query": "order 9"}}
    assert pending == {
        "id": pending["id"],
        "runId": feed.state["runs"][0]["id"],
        "status": "pending",
        **shown,
    }
    asked = webhook.wait_for("input")
    conform(asked, {"$ref": "#/components/schemas/Webhook"})
    assert (asked["input"], asked["in_reply_to"]) == (pending, "q1") and "order 9" in asked["text"]
    eventually(lambda: stack.worker.metric("formation_steps_running") == 0)
    stack.worker.kill()

    for response in [reader.respond(pending["id"], True) for _ in range(2)]:
        conform(response.json(), documented_body("POST", response.url.path, 200))
        assert response.json() == {"input": {**pending, "status": "approved"}}
    assert code_of(reader.respond(pending["id"], False)) == (409, "already_decided")
    assert not tools.calls
    stack.worker.start()
    assert feed.until_finished(pending["runId"])["status"] == "completed"
    assert [call.arguments for call in tools.calls] == [{"query": "order 9"}]
    assert set(webhook.wait_for("reply")) <= set(asked)
    assert [each["input"]["status"] for each in webhook.accepted if "input" in each] == [
        "pending",
        "approved",
    ]


@pytest.mark.parametrize(
    ("how", "status"), [("no", "denied"), ("message", "denied"), ("time", "expired"), ("stop", "expired")]
)
def test_a_call_that_is_not_confirmed_never_runs(reader, provider, tools, webhook, waiting, how, status):
    pending, feed = waiting
    reader.send()
    assert reader.snapshot()["inputs"] == [pending], "A repeated message denies nothing."
    if how == "no":
        assert reader.respond(pending["id"], False).status_code == 200
    elif how == "message":
        feed.until_finished(reader.send("Never mind", "q2"))
    elif how == "time":
        Input.objects.filter(pk=pending["id"]).update(expires_at=Now())
    else:
        reader.cancel(pending["runId"])
    feed.until_finished(pending["runId"])
    assert feed.state["inputs"] == [{**pending, "status": status}]
    assert code_of(reader.respond(pending["id"], True)) == (409, "already_decided")
    assert not tools.calls
    assert how == "stop" or "did not confirm" in json.dumps(provider.requests[1])
    eventually(lambda: any(each.get("input", {}).get("status") == status for each in webhook.accepted))


def test_the_reader_goes_first_and_neither_can_decide_for_the_other(reader, agent, source, tools, waiting):
    pending, feed = waiting
    update(source, approval_required=["refund"])
    operator, path = Operator(agent), f"/api/agents/{agent.slug}/runs/{pending['runId']}"
    shown = operator.ok("GET", path)
    assert (shown["approvals"], [each["id"] for each in shown["confirmations"]]) == ([], [pending["id"]])
    assert operator.send("POST", f"{path}/approvals/{pending['id']}", {"approved": True}).status_code == 404

    reader.respond(pending["id"], True)
    approval = eventually(Approval.objects.filter(run=pending["runId"]).first)
    for unknown in (str(approval.id), "x"):
        assert code_of(reader.respond(unknown, True)) == (404, "not_found")
    assert not tools.calls and not not_yet_woken(timedelta()).filter(pk=pending["runId"])
    decide_approval(approval, approved=True, user=None)
    feed.until_finished(pending["runId"])
    assert len(tools.calls) == 1


def test_in_a_shared_conversation_only_the_asker_decides(reader, source, tools, webhook):
    update(source, disclosure="everyone")
    reader.send(audience="shared")
    input_id = webhook.wait_for("input")["input"]["id"]
    other = reader.but(actor="other")
    other.send("Me too", "q2", audience="shared")
    for stranger in (other, reader.but(key="another")):
        assert code_of(stranger.respond(input_id, True)) == (403, "feed_unavailable")
    update(conversation_of(reader), revoked=True)
    assert code_of(reader.respond(input_id, True)) == (403, "feed_unavailable")
    update(conversation_of(reader), revoked=False)
    assert reader.respond(input_id, True).status_code == 200
    webhook.wait_for("reply")
    assert len(tools.calls) == 1


def test_without_the_capability_the_tool_is_not_offered(reader, connector, provider, tools):
    update(connector, capabilities=[])
    _, feed = reader.ask()
    offered = {tool["function"]["name"] for tool in provider.requests[0]["tools"]}
    assert "lookup" in offered and "refund" not in offered
    assert not tools.calls and not feed.state["inputs"]


def test_inputs_are_paged_checked_rebuilt_and_erased_with_their_runs(reader):
    run_id = reader.send()
    eventually(Input.objects.filter(run=run_id).exists)
    reader.ask("Never mind", "q2")
    [denied] = reader.snapshot()["inputs"]
    assert [reader.snapshot(limit=limit)["inputs"] for limit in (1, 4)] == [[], [denied]]
    assert reader.but(actor="other").snapshot()["inputs"] == []

    conversation = conversation_of(reader)
    projected = FeedInput.objects.filter(conversation_id=conversation.id)
    for damage in (projected.delete, lambda: projected.update(document={})):
        assert backfill.disagreeing([conversation.id]) == []
        damage()
        assert backfill.repair([conversation.id]) == 1 and reader.snapshot()["inputs"] == [denied]

    Input.objects.filter(run=run_id).update(status="expired")
    journal = Event.objects.filter(conversation_id=conversation.id, data__contains="order 9")
    assert journal.exists()
    Run.objects.filter(pk=run_id).update(finished_at=Now() - timedelta(days=31))
    while retention.erase_batch():
        pass
    assert reader.snapshot()["inputs"][0]["arguments"] == {} and not journal.exists()

    Run.objects.filter(pk=run_id).delete()
    assert not sql("SELECT 1 FROM conversations_input WHERE run_id = %s", run_id)
    assert reader.snapshot()["inputs"] == []


def test_a_chat_is_told_the_question_and_its_outcome(install, provider, tools):
    slack = install("slack", capabilities=["confirm"], streaming_enabled=False)
    slack.say()
    eventually(slack.deliveries.filter(kind="input", status="delivered").exists)
    [question] = slack.visible()
    assert "refund" in question and "order 9" in question
    asked = Input.objects.get(conversation__connector=slack.connector)
    click = {"connector_id": slack.connector.id, "input_id": str(asked.id), "response": {"approved": True}}
    with pytest.raises(Refusal):
        respond(actor_id="other", **click)
    assert respond(actor_id=asked.run.question.actor_id, **click).status == "approved"
    eventually(slack.deliveries.filter(kind="reply", status="delivered").exists)
    outcome, answer = slack.visible()
    assert "was confirmed" in outcome and answer == "Done" and len(tools.calls) == 1
