"""Operators' decisions, and stopping a run."""

import json

import pytest
from django.db.models.functions import Now

from apps.conversations.models import Conversation, Message, Run
from apps.runtime.actions import cancel_run, decide_approval, erase_conversation
from apps.runtime.models import Approval, Attempt, ToolCall
from apps.streaming.models import Draft, Event, FeedMessage
from tests.support.cast import update
from tests.support.feed import message_in, run_in, text_of
from tests.support.provider import Call, Gate, HttpError
from tests.support.provider_steps import running_count
from tests.support.tool_server import held_at
from tests.support.waiting import eventually


@pytest.fixture
def waiting(reader, provider, source):
    """A run whose refund waits for an operator, and the subscription that follows it."""
    update(source, approval_required=["refund"])
    provider.script(Call("lookup", {}), Call("refund", {"query": "order 9"}))
    provider.respond = lambda body: ["Done"]
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until(lambda state: run_in(state, run_id)["status"] == "waiting_input")
        yield Approval.objects.get(run=run_id), feed


@pytest.mark.parametrize("name", ["Refund", "shop_refund"])
def test_a_tool_listed_in_another_spelling_waits_too(reader, provider, source, tools, name):
    update(source, approval_required=[name])
    provider.script(Call("refund", {}))
    eventually(Approval.objects.filter(run=reader.send()).exists)
    assert not tools.calls


def test_a_call_waits_for_approval_holding_no_worker_and_later_messages_wait_behind_it(
    stack, reader, tools, waiting
):
    approval, feed = waiting
    later = reader.send(message_id="q2")
    assert [call.name for call in tools.calls] == ["lookup"]
    eventually(lambda: stack.worker.metric("formation_steps_running") == 0)
    assert run_in(reader.snapshot(), later)["status"] == "queued"

    assert decide_approval(approval, approved=True, user=None)
    assert not decide_approval(approval, approved=False, user=None)
    assert feed.until_finished(later)["status"] == "completed"
    assert approval.status == "approved"
    assert [call.arguments for call in tools.called("refund")] == [{"query": "order 9"}]


@pytest.mark.parametrize("outcome", ["denied", "expired"])
def test_a_call_that_is_not_approved_never_runs(provider, tools, waiting, outcome):
    approval, feed = waiting
    if outcome == "denied":
        decide_approval(approval, approved=False, user=None)
    else:
        assert (approval.expires_at - approval.created_at).total_seconds() == 24 * 3600
        Approval.objects.filter(pk=approval.pk).update(expires_at=Now())
    assert feed.until_finished(str(approval.run_id))["status"] == "completed"
    assert not decide_approval(approval, approved=True, user=None)
    assert approval.status == outcome
    assert not tools.called("refund")
    assert "did not approve" in json.dumps(provider.requests[-1])


def test_a_tool_withdrawn_during_the_wait_is_not_run(provider, source, tools, waiting):
    approval, feed = waiting
    update(source, allowed_tools=["lookup"])
    decide_approval(approval, approved=True, user=None)
    feed.until_finished(str(approval.run_id))
    assert not tools.called("refund")
    assert "no longer available" in json.dumps(provider.requests[-1])


def test_a_decision_whose_signal_was_lost_is_still_heeded(tools, waiting):
    approval, feed = waiting
    Approval.objects.filter(pk=approval.pk).update(status="approved", decided_at=Now())
    feed.until_finished(str(approval.run_id))
    assert len(tools.called("refund")) == 1


def test_cancelling_a_waiting_run_frees_the_line(reader, tools, waiting):
    approval, feed = waiting
    later = reader.send(message_id="q2")
    assert cancel_run(approval.run)
    assert feed.until_finished(later)["status"] == "completed"
    assert run_in(feed.state, str(approval.run_id))["status"] == "cancelled"
    assert not decide_approval(approval, approved=True, user=None)
    assert not tools.called("refund")


def test_stop_keeps_the_draft_closes_the_request_and_records_usage(reader, provider, connector):
    update(connector, commands_enabled=True)
    provider.script("So far", running_count(20, 2), Gate(), "never")
    provider.script("Next answer")
    with reader.lawfully() as feed:
        run_id = reader.send()
        queued = reader.send(message_id="q2")
        later = reader.send(message_id="q3")
        feed.until_text("reply:q1", "So far")
        for stopped in (queued, run_id, run_id):
            response = reader.cancel(stopped)
            assert (response.status_code, response.json()) == (
                202,
                {"run_id": stopped, "status": "cancelled"},
            )
        feed.until_finished(later)
    assert reader.cancel(later).json()["status"] == "completed"

    assert [run["status"] for run in reader.snapshot()["runs"]] == ["cancelled", "cancelled", "completed"]
    assert (message_in(feed.state, "reply:q1")["status"], text_of(feed.state, "reply:q1")) == (
        "failed",
        "So far",
    )
    eventually(lambda: provider.disconnects)
    eventually(Attempt.objects.filter(run=run_id, status="abandoned", output_tokens=2).exists)
    assert len(provider.requests) == 2


def test_stop_needs_its_switch_and_the_readers_own_run(reader, provider, connector):
    provider.script(Gate())
    run_id = reader.send()
    assert reader.cancel(run_id).json()["error"]["code"] == "commands_disabled"
    update(connector, commands_enabled=True)
    for response in (
        reader.but(actor="other").cancel(run_id),
        reader.but(key="other").cancel(run_id),
        reader.cancel("x"),
    ):
        assert (response.status_code, response.json()["error"]["code"]) == (403, "feed_unavailable")
    assert not Run.objects.get(pk=run_id).is_finished


def test_cancelling_ends_a_wait_for_a_retry(stack, reader, provider):
    provider.script(HttpError(429, "Later", retry_after=600))
    run_id = reader.send()
    eventually(Attempt.objects.filter(run=run_id, status="failed").exists)
    cancel_run(Run.objects.get(pk=run_id))
    assert stack.ask_temporal(lambda client: client.get_workflow_handle(f"turn-{run_id}").result()) is None
    assert len(provider.requests) == 1


def test_cancelling_during_a_tool_leaves_its_outcome_unknown(reader, provider, source, tools):
    gate = Gate()
    tools.behave("refund", held_at(gate))
    provider.script(Call("refund", {}))
    run_id = reader.send()
    assert gate.reached.wait(30)
    cancel_run(Run.objects.get(pk=run_id))
    assert ToolCall.objects.get(run=run_id).status == "unknown"
    gate.open()


def test_erasing_mid_answer_removes_all_its_text_and_stops_the_model(reader, provider, connector):
    provider.script("Secret", Gate())
    with reader.subscribe() as feed:
        reader.send()
        feed.until_text("reply:q1", "Secret")
        conversation = Conversation.objects.get(connector=connector)
        erase_conversation(conversation.id)
        feed.until_closed()
    assert feed.resnapshot
    assert reader.snapshot()["messages"] == []
    eventually(lambda: provider.disconnects)
    for table in (Message, Run, Event, FeedMessage, Draft):
        assert not table.objects.filter(conversation_id=conversation.id).exists()
