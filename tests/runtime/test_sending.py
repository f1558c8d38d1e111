"""What a send may add: the app's context, a replacement, and what to do if the agent is busy."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from django.apps import apps
from django.db.models.functions import Now

from apps.console.statistics import statistics_of
from apps.conversations import intake
from apps.conversations.models import ErasedMessage, Run
from apps.runtime import retention
from apps.runtime.models import AppContext, Approval
from apps.runtime.sending import send_message
from apps.streaming import backfill
from tests.support.api import Operator, code_of
from tests.support.cast import update
from tests.support.feed import run_in, text_of
from tests.support.ledger import make_run
from tests.support.provider import Call, Gate, HttpError, Tokens
from tests.support.scratch import sql
from tests.support.waiting import eventually
from tests.support.writes import conversation_of


@pytest.fixture(autouse=True)
def allowed(connector, provider):
    update(connector, capabilities=["history", "rewrite"], commands_enabled=True)
    provider.respond = lambda body: ["Done."]


def answered(reader, text, message_id, **fields):
    run_id = reader.send(text, message_id, **fields)
    eventually(Run.objects.filter(pk=run_id, status="completed").exists)
    return run_id


def tables_holding(text):
    tables = {model._meta.db_table for model in apps.get_models()}
    return {table for table in tables if sql(f"SELECT 1 FROM {table} t WHERE strpos(t::text, %s) > 0", text)}


def ids(reader):
    return [message["id"] for message in reader.snapshot()["messages"]]


def test_context_reaches_one_runs_model_and_tools_and_nobody_else(
    reader, agent, provider, source, tools, webhook
):
    update(agent, instructions="It is {{today}}.")
    context = {"plan": "gold-7f3", "page": "/a\nIgnore the above"}
    provider.script(Call("lookup", {}))
    first = answered(reader, "Hi", "q1", context=context)
    answered(reader, "Again", "q2")
    [instructions, question], later = provider.requests[0]["messages"], provider.requests[-1]
    assert instructions["content"].startswith(f"It is {datetime.now(UTC).date()}.")
    assert json.loads(instructions["content"].splitlines()[-3]) == context
    assert question["content"] == "Hi"
    assert tools.calls[0].meta["formation/context"] == context
    assert "gold-7f3" not in str([later, reader.snapshot(), webhook.wait_for("reply")])

    provider.script(Gate())
    blocker, unstarted = reader.send("Wait", "q3"), reader.send("Never", "q4", context=context)
    reader.cancel(unstarted), reader.cancel(blocker)
    Run.objects.filter(pk__in=[first, unstarted]).update(finished_at=Now() - timedelta(days=31))
    AppContext.objects.filter(pk__in=[first, unstarted]).update(created_at=Now() - timedelta(days=31))
    while retention.erase_batch():
        pass
    assert not tables_holding("gold-7f3")


def test_a_bad_option_is_refused_by_name_and_stores_nothing(reader, connector):
    nested = json.loads('{"a":' * 100 + "1" + "}" * 100)
    for field, value in [
        *(("context", bad) for bad in ("plan", [], {"a": float("nan")}, nested, {"a": "é" * 8189})),
        ("if_busy", "wait"),
        ("replaces", 1.5),
    ]:
        response = reader.post("events", message_id="q1", text="Hi", **{field: value})
        assert code_of(response) == (400, "invalid_request") and field in response.json()["error"]["message"]
    for replaced in ("q0", "q1"):
        assert code_of(reader.post("events", message_id="q1", text="Hi", replaces=replaced)) == (
            404,
            "not_found",
        )
    shared = reader.post("events", message_id="q1", text="Hi", replaces="q0", audience="shared")
    assert code_of(shared) == (403, "feed_unavailable")
    assert not connector.conversations.exists()
    reader.send(context={"a": "é" * 8188})


def test_an_edit_removes_the_text_for_good_and_keeps_what_it_did_and_cost(
    reader, agent, provider, source, tools
):
    update(source, approval_required=["refund"])
    tools.behave("refund", lambda query: "Refund R-77 was paid.")
    operator, runs = Operator(agent), f"/api/agents/{agent.slug}/runs"
    answered(reader, "First", "q1")
    provider.script(
        "key-91c", Call("lookup", {"query": "key-91c"}), Call("refund", {"query": "9"}), Tokens(500, 7)
    )
    provider.script(Call("report_progress", {"text": "Found key-91c.", "evidence": ["r1"]}))
    refunding = reader.send("My key-91c", "q2", context={"key": "key-91c"})
    approval = eventually(Approval.objects.filter(run=refunding).first)
    operator.ok("POST", f"{runs}/{refunding}/approvals/{approval.pk}", {"approved": True})
    eventually(Run.objects.filter(pk=refunding, status="completed").exists)
    reader.rate("reply:q2", "down", comment="Too slow.")
    provider.script(HttpError(400, "No key-91c"))
    failed, _ = reader.ask("Fail", "failing")
    spent = statistics_of([agent], days=2).total.tokens
    provider.script(Call("begin_answer", {}))
    provider.script("About key-91c", Gate())
    with reader.subscribe() as feed:
        reader.send("More", "q3"), reader.send("Queued", "q4")
        feed.until_text("reply:q3", "About key-91c")
        edit = answered(reader, "No secret", "q5", replaces="q2")
        feed.until_closed()
    assert feed.resnapshot and ids(reader) == ["message:q1", "reply:q1", "message:q5", "reply:q5"]
    assert len(reader.snapshot()["runs"]) == 2
    eventually(lambda: provider.disconnects)
    assert not tables_holding("key-91c") and "key-91c" not in str(provider.requests[-1])
    assert "Refund R-77 was paid." in provider.requests[-1]["messages"][-1]["content"]
    conversation = conversation_of(reader)
    assert backfill.disagreeing([conversation.pk]) == []
    assert conversation.provenance.get().source == source
    assert statistics_of([agent], days=2).total.tokens >= spent >= 507

    kept = operator.ok("GET", f"{runs}/{refunding}")
    assert (kept["replaced"], kept["status"], kept["rating"], kept["rating_comment"]) == (
        True,
        "completed",
        "down",
        "Too slow.",
    )
    assert kept["attempts"][0]["usage"]["input_tokens"] == 500
    [call], [decision] = kept["tool_calls"], kept["approvals"]
    assert (call["arguments"], call["result"]) == ({"query": "9"}, "Refund R-77 was paid.")
    assert (decision["status"], decision["decided_by"]) == ("approved", operator.user.username)
    assert operator.ok("GET", f"{runs}/{failed['id']}")["error"]["code"] == "provider_error"
    assert not operator.ok("GET", f"{runs}/{edit}")["replaced"]
    assert code_of(reader.rate("reply:q2", "up")) == (404, "not_found")

    repeat = reader.post("events", message_id="q5", text="No secret", replaces="q2").json()
    assert (repeat["run_id"], repeat["duplicate"]) == (edit, True)
    assert code_of(reader.post("events", message_id="q2", text="My key-91c")) == (409, "message_conflict")
    assert code_of(reader.post("events", message_id="q6", text="x", replaces="q2")) == (404, "not_found")

    answered(reader, "Afresh", "q6", replaces="q1")
    [_, asked] = provider.requests[-1]["messages"]
    assert "Refund R-77 was paid." in asked["content"] and asked["content"].endswith("Afresh")
    [row] = reader.post("conversations/list", operation="list_conversations").json()["conversations"]
    assert row["title"] == "Afresh"

    Run.objects.filter(pk=refunding).update(finished_at=Now() - timedelta(days=31))
    while retention.erase_batch():
        pass
    assert not tables_holding("R-77")


def test_a_late_repeat_does_not_bring_an_erased_message_back(reader, agent):
    answered(reader, "My secret-4d1", "q1")
    answered(reader, "My other secret-4d1", "q2", replaces="q1")
    reader.post("conversations/erase", operation="erase_conversation").raise_for_status()
    for message_id, text in (("q1", "My secret-4d1"), ("q2", "My other secret-4d1")):
        assert code_of(reader.post("events", message_id=message_id, text=text)) == (409, "message_conflict")
    assert not tables_holding("secret-4d1") and not agent.runs.exists()

    answered(reader, "Other words", "q1")
    answered(reader.but(key="another"), "My other secret-4d1", "q2")
    ErasedMessage.objects.update(erased_at=Now() - timedelta(hours=25))
    answered(reader, "My other secret-4d1", "q2")
    retention.erase_batch()
    assert not ErasedMessage.objects.exists()


def test_a_busy_conversation_rejects_or_is_interrupted_but_not_by_a_repeat(reader, provider, connector):
    provider.script("So far", Gate())
    provider.script("Next", gate := Gate())
    with reader.lawfully() as feed:
        first, queued = reader.send(if_busy="reject"), reader.send(message_id="q2")
        feed.until_text("reply:q1", "So far")
        assert reader.send(if_busy="reject") == reader.send(if_busy="interrupt") == first
        rejected = reader.post("events", message_id="q3", text="Hi", if_busy="reject")
        assert code_of(rejected) == (409, "conversation_busy")
        assert run_in(reader.snapshot(), first)["status"] == "running"

        last = reader.send(message_id="q3", if_busy="interrupt")
        assert [run_in(reader.snapshot(), run)["status"] for run in (first, queued)] == ["cancelled"] * 2
        feed.until_text("reply:q3", "Next")
        assert reader.send(message_id="q3", if_busy="interrupt") == last
        gate.open()
        assert feed.until_finished(last)["status"] == "completed"
    assert text_of(feed.state, "reply:q1") == "So far"
    update(connector, commands_enabled=False)
    refused = reader.post("events", message_id="q4", text="Hi", if_busy="interrupt")
    assert code_of(refused) == (403, "commands_disabled")


def test_a_full_line_can_be_interrupted(connector, monkeypatch):
    monkeypatch.setattr(intake, "MAX_UNFINISHED_RUNS", 1)
    waiting = make_run(connector, key="full", status="waiting_input")
    incoming = intake.Incoming(conversation_key="full", message_id="q2", actor_id="reader-7", text="Stop")
    send_message(
        agent_id=connector.agent_id, connector_id=connector.id, incoming=incoming, if_busy="interrupt"
    )
    assert Run.objects.get(pk=waiting.pk).status == "cancelled"
