"""Private work, the handoff, and progress."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone
from mcp import MCPError

from apps.runtime.models import ToolCall, Turn
from apps.runtime.turn.instructions import SOURCE_IS_DOWN
from apps.tools.models import ToolSource
from tests.support.api import Operator
from tests.support.cast import make_source, update
from tests.support.feed import message_in, text_of
from tests.support.provider import Call, Commentary, Gate
from tests.support.tool_server import ToolServer
from tests.support.waiting import eventually

HANDOFF = Call("begin_answer", {})


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def ledger(run):
    return list(ToolCall.objects.filter(run=run["id"]).values_list("tool", "status"))


def test_work_stays_private_until_the_handoff_and_then_the_answer_streams(reader, provider, source, tools):
    update(source, headers={"Authorization": "Bearer shop-key"})
    provider.script(Commentary("Let me look."), Call("lookup", {"query": "tea"}))
    provider.script(HANDOFF)
    provider.script("We have 42.")
    run, feed = reader.ask()

    assert feed.deltas() == ["We have 42."]
    assert "Let me look" not in json.dumps(feed.events)
    assert offered(provider.requests[0]) == ["lookup", "refund", "report_progress", "begin_answer"]
    assert offered(provider.requests[2]) == []
    assert results(provider.requests[1]) == ["[receipt r1: succeeded]\n42 in stock"]
    assert ledger(run) == [("lookup", "succeeded"), ("begin_answer", "succeeded")]
    [call] = tools.calls
    assert (call.arguments, call.headers["authorization"]) == ({"query": "tea"}, "Bearer shop-key")
    assert {name: value for name, value in call.meta.items() if name.startswith("formation/")} == {
        "formation/connector_id": str(reader.connector.id),
        "formation/conversation_key": reader.key,
        "formation/actor_id": reader.actor,
        "formation/idempotency_key": str(ToolCall.objects.get(run=run["id"], number=1).id),
    }


@pytest.mark.parametrize(
    ("mode", "has_tools", "has_results"),
    [("no_tools", False, True), ("tool_choice_none", True, True), ("flatten", False, False)],
)
def test_each_answer_mode_words_the_public_request_its_own_way(
    reader, provider, agent, source, mode, has_tools, has_results
):
    update(agent.model, answer_mode=mode)
    provider.script(Call("lookup", {}))
    provider.script(HANDOFF)
    provider.script("Done")
    _, feed = reader.ask()
    answer = provider.requests[2]
    assert (bool(offered(answer)), bool(results(answer))) == (has_tools, has_results)
    assert answer.get("tool_choice") == ("none" if has_tools else None)
    assert "42 in stock" in json.dumps(answer)
    assert feed.deltas() == ["Done"]


def test_a_direct_answer_arrives_as_one_complete_upsert(reader, provider, source):
    provider.script("No need ", "to look.")
    _, feed = reader.ask()
    [reply] = [event["data"] for event in feed.events if "reply:q1" in json.dumps(event)]
    assert (reply["message"]["status"], reply["message"]["parts"][0]["text"]) == (
        "complete",
        "No need to look.",
    )


def test_a_handoff_beside_another_call_is_refused_and_the_other_runs(reader, provider, source):
    provider.script(HANDOFF, Call("lookup", {}))
    provider.script("Direct.")
    run, feed = reader.ask()
    assert ledger(run) == [("begin_answer", "refused"), ("lookup", "succeeded")]
    assert "only call" in results(provider.requests[1])[0]
    assert not feed.deltas()


def test_a_call_made_in_the_answer_never_runs(reader, provider, agent, source, tools):
    update(agent.model, answer_mode="tool_choice_none")
    provider.script(HANDOFF)
    provider.script(Call("refund", {}))
    provider.script("Sorry.")
    _, feed = reader.ask()
    assert not tools.calls
    assert text_of(feed.state, "reply:q1") == "Sorry."


def test_bad_calls_and_failing_tools_are_results_for_the_model(reader, provider, source, tools):
    tools.behave("lookup", lambda: 1 / 0)
    provider.script(
        Call("lookup", {}),
        Call("invented", {}),
        Call("refund", '{"query": "cut o'),
        Call("refund", "[1]"),
        Call("refund", '{"query": NaN}'),
        Call("refund", '{"query": "a\\u0000b"}'),
    )
    provider.script("Done")
    run, _ = reader.ask()
    assert [status for _, status in ledger(run)] == ["failed", *["refused"] * 4, "succeeded"]
    assert "division by zero" in results(provider.requests[1])[0]
    assert [call.arguments for call in tools.called("refund")] == [{"query": "a\ufffdb"}]


def test_a_source_that_is_down_is_a_result_for_the_model(reader, provider, agent):
    provider.script("Hello")
    with ToolServer() as server:
        source = make_source(agent, server)
        reader.ask()
    update(source, listed_at=timezone.now() - timedelta(minutes=2))
    provider.script("Hello again")
    reader.ask(message_id="q1b")
    eventually(lambda: ToolSource.objects.get(pk=source.pk).listing["error"])
    provider.script(Call("refund", {}))
    provider.script("The shop is down.")
    run, _ = reader.ask(message_id="q2")
    assert run["status"] == "completed"
    assert results(provider.requests[-1]) == ["[receipt r1: failed]\nThe server cannot be reached."]
    assert Turn.objects.get(run=run["id"]).source_errors == {"shop": "The server cannot be reached."}


def test_the_model_and_the_operator_hear_of_a_source_that_has_never_answered(reader, provider, agent):
    with ToolServer() as server:
        make_source(agent, server)
    provider.script("The shop is down.")
    run, _ = reader.ask()
    assert SOURCE_IS_DOWN in provider.requests[0]["messages"][0]["content"]
    shown = Operator(agent).ok("GET", f"/api/agents/{agent.slug}/runs/{run['id']}")
    assert shown["source_errors"] == {"shop": "The server cannot be reached."}


def test_a_servers_own_error_reaches_the_model_and_not_the_log(stack, reader, provider, source, tools):
    def fail():
        raise MCPError(-32603, "Order 7 does not exist")

    tools.behave("lookup", fail)
    tools.behave("refund", fail)
    provider.script(Call("lookup", {}), Call("refund", {}))
    provider.script("No such order.")
    run, _ = reader.ask()
    assert ["Order 7 does not exist" in result for result in results(provider.requests[1])] == [True, True]
    assert ledger(run) == [("lookup", "failed"), ("refund", "unknown")]
    assert "Order 7" not in stack.logs()


def test_tools_of_one_name_reach_their_own_sources(reader, provider, agent, source, tools):
    with ToolServer() as other:
        make_source(agent, other, name="Ware house")
        provider.script(Call("Ware_house_lookup", {}))
        provider.script("Done")
        reader.ask()
    assert (len(tools.calls), len(other.called("lookup"))) == (0, 1)


def test_a_turn_ends_at_its_step_limit(reader, provider, agent, source):
    update(agent, max_inferences=2)
    provider.respond = lambda body: [Call("lookup", {})]
    run, _ = reader.ask()
    assert run["error"] == {"code": "step_limit"}
    assert len(provider.requests) == 2


def test_a_model_that_repeats_a_refused_call_is_made_to_answer(reader, provider, source):
    provider.script(Call("lookup", {}))
    unfounded = Call("report_progress", {"text": "Shown to the user.", "evidence": ["r2"]})
    provider.respond = lambda body: [unfounded] if body.get("tools") else ["In stock."]
    run, feed = reader.ask()
    assert (run["status"], feed.deltas(), len(provider.requests)) == ("completed", ["In stock."], 5)
    [question] = provider.requests[-1]["messages"][1:]
    assert "42 in stock" in question["content"] and "Not shown" not in question["content"]


def test_progress_is_published_only_with_evidence(reader, provider, source, tools):
    def progress(text, evidence):
        return Call("report_progress", {"text": text, "evidence": evidence})

    tools.behave("refund", lambda: 1 / 0)
    provider.script(Call("lookup", {}), Call("refund", {}), progress("Too early", ["r1"]))
    provider.script(
        progress("No evidence", []),
        progress("A failed call", ["r1", "r2"]),
        progress("No such receipt", ["r99"]),
        progress("x" * 501, ["r1"]),
        progress("Has <markup>", ["r1"]),
        progress("Found the tea", ["r1"]),
    )
    provider.script(progress("Progress is no evidence", ["r9"]))
    provider.script("Done")
    run, feed = reader.ask()

    _, notice, _ = feed.state["messages"]
    assert notice["id"].startswith("progress:")
    assert (notice["status"], notice["runId"], notice["actor"]["kind"]) == ("complete", run["id"], "agent")
    assert notice["parts"][0]["text"] == "Found the tea"
    assert sum("Not shown" in result for result in results(provider.requests[-1])) == 7

    provider.script(progress("An earlier run's receipt", ["r1"]))
    provider.script("Done")
    _, feed = reader.ask(message_id="q2")
    assert len(feed.state["messages"]) == 5


def test_with_streaming_off_a_turn_is_a_buffered_products(reader, provider, connector, source):
    update(connector, streaming_enabled=False)
    provider.script(Call("lookup", {}))
    provider.script(Call("report_progress", {"text": "Found it", "evidence": "r1"}))
    provider.script("Done")
    _, feed = reader.ask()
    for request in provider.requests:
        assert (request["stream"], offered(request)) == (False, ["lookup", "refund", "report_progress"])
        assert "begin_answer" not in json.dumps(request)
    assert [message["parts"][0]["text"] for message in feed.state["messages"]] == [
        "Hello?",
        "Found it",
        "Done",
    ]
    assert "attemptId" not in json.dumps(feed.events)


def test_turning_streaming_off_applies_to_the_next_turn(reader, provider, connector, source):
    gate = Gate()
    provider.script(gate, HANDOFF)
    provider.script("Still streamed")
    with reader.lawfully() as feed:
        run_id = reader.send()
        eventually(gate.reached.is_set)
        update(connector, streaming_enabled=False)
        gate.open()
        feed.until_finished(run_id)
    assert feed.deltas() == ["Still streamed"]
    assert message_in(feed.state, "reply:q1")["status"] == "complete"

    provider.script("Whole")
    reader.ask(message_id="q2")
    assert provider.requests[-1]["stream"] is False
