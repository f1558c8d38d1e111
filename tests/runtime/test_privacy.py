"""Nothing private reaches a reader, a log or Temporal; and what was public can be taken back."""

import json

import pytest

from apps.conversations.models import Conversation, Run
from apps.delivery.models import Delivery
from apps.runtime.models import Attempt, ToolCall
from apps.streaming.drafts import read_draft
from apps.streaming.models import Event
from apps.tools.actions import remove_source
from tests.support.cast import make_source, update
from tests.support.feed import text_of
from tests.support.provider import Call, Commentary, Gate, HttpError, Reasoning, StreamError
from tests.support.waiting import eventually

MARKERS = ["COMMENTARY", "REASONING", "ARGUMENT", "RESULT", "HTTP-ERROR", "STREAM-ERROR", "THINK"]


@pytest.mark.parametrize("api", ["chat_completions", "responses", "openrouter", "anthropic"])
def test_no_private_marker_leaves_the_ledger(stack, reader, provider, agent, source, tools, webhook, api):
    update(agent.model, api=api)
    update(source, headers={"X-Key": "MARK-HEADER"})
    tools.behave("lookup", lambda query: "MARK-RESULT")
    provider.script(
        Reasoning("MARK-REASONING"), Commentary("MARK-COMMENTARY"), Call("lookup", {"query": "MARK-ARGUMENT"})
    )
    provider.script(Call("report_progress", {"text": "Looked it up", "evidence": ["r1"]}))
    provider.script(Commentary("MARK-COMMENTARY"), Call("begin_answer", {}))
    provider.script("Public ", StreamError("MARK-STREAM-ERROR"))
    provider.script(Reasoning("MARK-REASONING"), "Public ", "<thi", "nk>MARK-THINK</think>", "answer")
    provider.script(HttpError(400, f"MARK-HTTP-ERROR {provider.api_key}"))
    answered, feed = reader.ask("Private question")
    failed, _ = reader.ask("Private question", "q2")
    assert text_of(feed.state, "reply:q1") == "Public answer"
    assert failed["error"] == {"code": "provider_error"}
    webhook.wait_for("run_failed")

    runs = [answered["id"], failed["id"]]
    ledger = str(
        [*Attempt.objects.filter(run__in=runs).values(), *ToolCall.objects.filter(run__in=runs).values()]
    )
    assert [marker for marker in MARKERS if f"MARK-{marker}" not in ledger] == []
    assert provider.api_key not in ledger

    conversation = Conversation.objects.get(connector=reader.connector)
    journal = list(Event.objects.filter(conversation_id=conversation.id).values_list("data"))
    assert "MARK-" not in json.dumps([journal, reader.snapshot(), [payload for _, payload in webhook.tries]])
    histories = b"".join(event.SerializeToString() for run in runs for event in stack.history_of(run).events)
    assert answered["id"].encode() in histories
    for private in ("MARK-", "Private question", "Public", provider.api_key, reader.secret, reader.key):
        assert private.encode() not in histories
        assert private not in stack.logs()


def offered_to(reader, provider, **fields):
    provider.script("Done")
    asked = len(provider.requests)
    reader.send(**fields)
    eventually(lambda: len(provider.requests) > asked)
    names = {tool["function"]["name"] for tool in provider.requests[-1].get("tools", [])}
    return {name.removesuffix("_lookup") for name in names if name.endswith("lookup")}


def test_tools_are_offered_only_where_they_are_disclosable(reader, provider, agent, tools):
    listed = [{"connector_id": str(reader.connector.id), "actor_id": reader.actor}]
    for disclosure in ("everyone", "private", "listed", "nobody"):
        make_source(agent, tools, name=disclosure, disclosure=disclosure, actors=listed)
    make_source(agent, tools, name="paused", disclosure="everyone", enabled=False)
    remove_source(make_source(agent, tools, name="removed", disclosure="everyone"))

    assert offered_to(reader, provider) == {"everyone", "private", "listed"}
    assert offered_to(reader.but(key="b", actor="other"), provider) == {"everyone", "private"}
    assert offered_to(reader.but(key="c"), provider, audience="shared") == {"lookup"}


def test_narrowing_a_source_hides_the_conversations_that_used_it(reader, provider, source):
    provider.script(Call("lookup", {}))
    provider.respond = lambda body: ["Done"]
    reader.ask()
    untouched = reader.but(key="no-tools-used")
    untouched.ask()
    before = reader.snapshot()

    update(source, enabled=False)
    remove_source(source)
    assert reader.snapshot() == before

    with reader.subscribe() as feed:
        update(source, disclosure="listed")
        feed.until_closed()
    assert reader.snapshot() == {**before, "sequence": 0, "messages": [], "runs": []}
    assert reader.stream_status(before["sequence"]) == (403, "feed_unavailable")
    assert reader.post("events", message_id="q2", text="More").status_code == 403
    assert untouched.snapshot()["messages"]

    update(source, actors=[{"connector_id": str(reader.connector.id), "actor_id": reader.actor}])
    assert reader.snapshot() == before


def test_text_is_not_published_once_disclosure_is_lost(reader, provider, source, webhook):
    gate = Gate()
    provider.script(Call("lookup", {}))
    provider.script(Call("begin_answer", {}))
    provider.script("Before", gate, " after")
    with reader.subscribe() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "Before")
        update(source, disclosure="nobody")
        assert not read_draft(Run.objects.get(pk=run_id).conversation_id).disclosable
        gate.open()
        feed.until_closed()
    assert feed.deltas() == ["Before"]
    assert webhook.wait_for("run_failed")["error"] == {"code": "disclosure_denied"}
    assert len(provider.requests) == 3
    assert not Delivery.objects.filter(run=run_id, kind="reply").exists()

    update(source, disclosure="private")
    assert text_of(reader.snapshot(), "reply:q1") == "Before"


def test_a_source_narrowed_mid_turn_is_not_called(reader, provider, source, tools):
    gate = Gate()
    provider.script(gate, Call("lookup", {}))
    provider.script("Done")
    with reader.lawfully() as feed:
        run_id = reader.send()
        assert gate.reached.wait(30)
        update(source, disclosure="nobody")
        gate.open()
        assert feed.until_finished(run_id)["status"] == "completed"
    assert not tools.calls
