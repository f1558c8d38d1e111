"""A guard that matches no tool holds back whatever it could have been meant for."""

import pytest

from tests.support.api import Operator, code_of
from tests.support.cast import unique, update
from tests.support.provider import Call, Gate
from tests.support.tool_server import held_at


@pytest.fixture
def operator(agent):
    return Operator(agent)


@pytest.fixture
def path(agent, source):
    return f"/api/agents/{agent.slug}/tool-sources/{source.pk}"


@pytest.fixture
def turn(reader, provider, operator, agent):
    """Returns the tools that a new turn was offered, and what its run says of the source."""

    def ask(*calls):
        for call in calls:
            provider.script(call)
        provider.script("Done.")
        run, _ = reader.ask(message_id=unique("q"))
        assert run["status"] == "completed"
        errors = operator.ok("GET", f"/api/agents/{agent.slug}/runs/{run['id']}")["source_errors"]
        names = [tool["function"]["name"] for tool in provider.requests[-1].get("tools", [])]
        return [name for name in names if name not in ("begin_answer", "report_progress")], "".join(
            errors.values()
        )

    return ask


@pytest.mark.parametrize("guard", ["confirmation_required", "approval_required"])
def test_a_mistyped_guard_leaves_only_reads(turn, operator, path, tools, guard):
    tools.behave("cancel_order", str)
    operator.ok("PATCH", path, {guard: ["cancelOrder"]})
    offered, error = turn(Call("cancel_order", {}))
    assert (offered, tools.calls) == (["lookup"], []) and "“cancelOrder”" in error

    operator.ok("PATCH", path, {guard: []})
    assert turn() == (["lookup", "refund", "cancel_order"], "")


def test_a_guarded_read_that_is_renamed_leaves_nothing_until_it_is_mended(turn, operator, path, tools):
    turn()
    operator.ok("PATCH", path, {"approval_required": ["Lookup"]})
    tools.forget("lookup")
    tools.behave("find", str, read_only_hint=True)
    assert operator.ok("GET", f"{path}/tools") == {
        "tools": [
            {"name": "refund", "description": "The refund tool.", "read_only": False},
            {"name": "find", "description": "The find tool.", "read_only": True},
        ],
        "unmatched": ["Lookup"],
    }
    for change in ({}, {"headers": {"X-Key": "another"}}):
        operator.ok("PATCH", path, change)
        offered, error = turn()
        assert offered == [] and "none of this source’s tools" in error

    operator.ok("PATCH", path, {"approval_required": ["shop_find"]})
    assert turn() == (["refund", "find"], "")
    operator.ok("PATCH", path, {"name": "store"})
    assert turn()[0] == turn()[0] == []


def test_a_guard_for_a_tool_that_is_newer_than_the_listing_holds_nothing_back(turn, source, tools):
    turn()
    tools.behave("wipe", str)
    update(source, approval_required=["wipe"])
    assert turn() == (["lookup", "refund", "wipe"], "")


def test_a_stray_guard_holds_back_the_writes_of_a_turn_that_is_open(reader, provider, source, tools):
    gate = Gate()
    tools.behave("lookup", held_at(gate))
    provider.script(Call("lookup", {}))
    provider.script(Call("refund", {}), Call("lookup", {}))
    provider.script("I cannot.")
    with reader.lawfully() as feed:
        run_id = reader.send()
        assert gate.reached.wait(30)
        update(source, approval_required=["refnud"], headers={"X-Key": "another"})
        gate.open()
        assert feed.until_finished(run_id)["status"] == "completed"
    assert [call.name for call in tools.calls] == ["lookup", "lookup"]


def test_only_its_operators_list_a_source_and_an_outage_is_named(operator, path, source):
    assert code_of(Operator().send("GET", f"{path}/tools")) == (404, "not_found")
    assert code_of(operator.send("GET", f"{path}x/tools")) == (404, "not_found")
    update(source, url="http://127.0.0.1:9/mcp")
    assert code_of(operator.send("GET", f"{path}/tools")) == (502, "source_unavailable")
