"""Which of a server's tools a turn offers, and what the run says of the rest."""

from mcp import MCPError

from apps.runtime.models import ToolCall, Turn
from apps.runtime.turn.instructions import SOURCE_IS_DOWN
from tests.support.cast import update
from tests.support.provider import Call


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def test_odd_tools_are_reshaped_or_left_out_by_name(reader, provider, source, tools):
    tools.define("bare", inputSchema={}, outputSchema={"description": "No type"}, annotations="none")
    tools.define("search", inputSchema={"anyOf": [{"properties": {"$filter": {"type": "array"}}}]})
    tools.define("scalar", inputSchema={"type": "string"})
    tools.define("batch", inputSchema={"type": "object"}, execution={"taskSupport": "required"})
    tools.definitions.append(None)
    provider.script(Call("search", {"_filter": ["new"]}))
    provider.script("Found.")
    run, _ = reader.ask()

    assert run["status"] == "completed"
    assert offered(provider.requests[0])[:4] == ["lookup", "refund", "bare", "search"]
    assert [call.arguments for call in tools.calls] == [{"$filter": ["new"]}]
    assert Turn.objects.get(run=run["id"]).source_errors == {
        "shop": "Left out, as its input schema is not an object: scalar. "
        "Left out, as it runs only as an MCP task: batch. Left out, as it has no name: tool 7."
    }
    assert SOURCE_IS_DOWN not in provider.requests[0]["messages"][0]["content"]


def test_a_request_holds_128_tools_and_allowed_tools_picks_them(reader, provider, connector, source, tools):
    update(connector, streaming_enabled=True, progress_enabled=True)
    for number in range(3, 129):
        tools.define(f"t{number}", inputSchema={"type": "object"})
    provider.script("Hello")
    run, _ = reader.ask()
    assert offered(provider.requests[0])[125:] == ["t126", "report_progress", "begin_answer"]
    assert Turn.objects.get(run=run["id"]).source_errors == {
        "shop": "Left out, as a request holds at most 128 tools: t127, t128."
    }

    update(source, allowed_tools=["T128", "shop_lookup", "gone"])
    provider.script(Call("refund", {}))
    provider.script("I cannot.")
    run, _ = reader.ask(message_id="q2")
    assert offered(provider.requests[1]) == ["lookup", "t128", "report_progress", "begin_answer"]
    assert (tools.calls, tools.listings) == ([], 1)
    assert Turn.objects.get(run=run["id"]).source_errors == {}


def test_an_idempotent_write_that_broke_off_is_unknown(reader, provider, source, tools):
    def crash():
        raise MCPError(-32603, "Internal error")

    tools.behave("save", crash, idempotent_hint=True)
    tools.behave("lookup", crash)
    provider.script(Call("save", {}), Call("lookup", {}))
    provider.script("I am not sure.")
    run, _ = reader.ask()
    calls = ToolCall.objects.filter(run=run["id"]).values_list("status", "read_only")
    assert list(calls) == [("unknown", False), ("failed", True)]
