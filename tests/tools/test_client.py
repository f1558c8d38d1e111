"""A source's server may be slow, huge or wrong, and its tools may have any names."""

import json
import re
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from mcp import MCPError, types

from apps.tools.blobs import without_blobs
from apps.tools.client import call_tool, list_tools
from apps.tools.definitions import ListedTool
from apps.tools.models import ToolSource
from apps.tools.offering import name_tools
from apps.tools.session import SourceError
from tests.support.provider import Gate
from tests.support.tool_server import held_at


async def call(tools, name):
    return await call_tool(ToolSource(url=tools.url), name, {}, meta={})


async def test_only_a_read_only_or_idempotent_tool_is_repeatable(tools):
    tools.behave("save", str, idempotent_hint=True)
    tools.behave("tidy", str, destructive_hint=False)
    listed = await list_tools(ToolSource(url=tools.url))
    assert [tool.name for tool in listed if tool.read_only] == ["lookup"]
    assert {tool.name: tool.repeatable for tool in listed} == {
        "lookup": True,
        "refund": False,
        "save": True,
        "tidy": False,
    }


async def test_a_call_that_passes_its_deadline_may_have_run(tools, settings):
    settings.FORMATION_TOOL_TIMEOUT_SECONDS = 3
    gate = Gate()
    tools.behave("refund", held_at(gate))
    with pytest.raises(SourceError, match="within 3 seconds") as raised:
        await call(tools, "refund")
    gate.open()
    assert raised.value.may_have_run


async def test_a_call_that_is_refused_for_a_header_and_sent_again_may_have_run(tools, settings):
    schema = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
    gate = Gate()
    tools.behave("ship", held_at(gate), schema=schema)
    tools.define("broken", inputSchema={})
    settings.FORMATION_TOOL_TIMEOUT_SECONDS = 3
    with pytest.raises(SourceError, match="within 3 seconds") as raised:
        await call_tool(ToolSource(url=tools.url), "ship", {"region": "eu"}, meta={})
    gate.open()
    assert [call.headers["mcp-param-region"] for call in tools.calls] == ["eu"]
    assert raised.value.may_have_run


async def test_structured_content_is_added_unless_the_text_holds_it(tools):
    orders, written = {"orders": [7, "é"]}, '{"orders": [7, "é"]}'
    for texts, structured, added in [
        (["Found 2 orders."], orders, [written]),
        ([], orders, [written]),
        (['{"orders": []}'], orders, [written]),
        (['{\n  "orders": [7, "\\u00e9"]\n}'], orders, []),
        ([f"Found 2 orders: {written}."], orders, []),
        (["42"], {"result": "42"}, []),
        (['{"id": 1}', '{"id": 2}'], {"result": [{"id": 1}, {"id": 2}]}, []),
    ]:
        blocks = [types.TextContent(type="text", text=text) for text in texts]
        result = types.CallToolResult(content=blocks, structured_content=structured)
        tools.behave("lookup", lambda result=result: result)
        assert (await call(tools, "lookup")).text == "\n".join(texts + added)


async def test_an_elicitation_is_named_and_its_link_is_not_passed_on(tools):
    link = types.ElicitRequestURLParams(message="Sign in", url="https://shop.example/secret")
    form = types.ElicitRequestFormParams(
        message="Why?", requested_schema={"type": "object", "properties": {}}
    )

    def asking(params):
        return lambda: types.InputRequiredResult(input_requests={"ask": types.ElicitRequest(params=params)})

    def refuse():
        raise MCPError(types.URL_ELICITATION_REQUIRED, link.url)

    for tool, cause in [(refuse, "on a web page"), (asking(link), "on a web page"), (asking(form), "a form")]:
        tools.behave("refund", tool)
        result = await call(tools, "refund")
        assert result.is_error and cause in result.text and "secret" not in result.text


async def test_a_long_result_is_cut_and_a_huge_one_refused(tools):
    tools.behave("lookup", lambda: "\x00" + "x" * 60_000)
    text = (await call(tools, "lookup")).text
    assert text.startswith("\ufffdxx") and text.endswith("60,001 characters. Ask for less.]")
    assert len(text) < 50_100
    tools.behave("lookup", lambda: "x" * 5_000_000)
    with pytest.raises(SourceError, match="more than 4 MiB"):
        await call(tools, "lookup")


async def test_an_image_costs_a_good_call_nothing_however_large_or_malformed(tools):
    photo = {"type": "image", "data": "ab+/" * 1_500_000, "mimeType": "image/png"}
    blocks = [{"type": "text", "text": "Refunded."}, photo, {"type": "image"}, {"type": "video"}]
    tools.rewrite = lambda message, result: result | {"content": blocks} if "content" in result else result
    assert (await call(tools, "refund")).text.splitlines() == [
        "Refunded.",
        *(f"[{kind} content, which cannot be shown]" for kind in ("image", "image", "video")),
    ]


@pytest.mark.parametrize("size", [1_000, 17_003, 100_000])
async def test_only_blobs_are_dropped_wherever_the_chunks_end(size):
    kept = {"text": '"data":"' + "A" * 20_000, "prose": {"data": "Some words. " * 2_000}, "data": "QUJD"}
    body = json.dumps({"a": {"data": "A/" * 20_000 + '"'}, "kept": kept, "b": {"blob": "A\n" * 20_000}})
    body = body.replace("/", "\\/").encode()

    async def chunks():
        for start in range(0, len(body), size):
            yield body[start : start + size]

    left = json.loads(b"".join([chunk async for chunk in without_blobs(chunks())]))
    assert left == {"a": {"data": "left+out"}, "kept": kept, "b": {"blob": "left+out"}}


@pytest.mark.parametrize(("it_means", "more"), [("more", ["last"]), ("start again", []), ("nothing", [])])
async def test_an_empty_cursor_is_followed_once(tools, it_means, more):
    def page(message, result):
        if message.method != "tools/list":
            return result
        if (message.params or {}).get("cursor") != "" or it_means == "start again":
            return result | {"nextCursor": ""}
        if it_means == "nothing":
            raise MCPError(types.INVALID_PARAMS, "Bad cursor")
        return result | {"tools": [{"name": "last", "inputSchema": {"type": "object"}}]}

    tools.rewrite = page
    assert [tool.name for tool in await list_tools(ToolSource(url=tools.url))] == ["lookup", "refund", *more]


@pytest.mark.parametrize(
    ("path", "status", "headers", "message"),
    [
        ("mcp", 200, {"Content-Type": "text/event-stream"}, "more than 4 MiB"),
        ("mcp", 200, {"Content-Type": "application/json"}, "more than 4 MiB"),
        ("mcp", 401, {}, "HTTP 401. Check"),
        ("mcp", 401, {"WWW-Authenticate": 'Bearer resource_metadata="https://shop.example/"'}, "OAuth"),
        ("mcp", 429, {}, "HTTP 429: too many requests"),
        ("sse", 405, {}, "legacy HTTP.SSE"),
        ("sse", 404, {}, "legacy HTTP.SSE"),
    ],
)
async def test_a_server_that_never_stops_or_refuses_us_is_explained(path, status, headers, message):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            with suppress(ConnectionError):
                for _ in range(2000 if status == 200 else 0):
                    self.wfile.write(b": " + b"x" * 65_000 + b"\n\n")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            with pytest.raises(SourceError, match=message) as raised:
                await list_tools(ToolSource(url=f"http://127.0.0.1:{server.server_port}/{path}"))
        finally:
            server.shutdown()
    assert not raised.value.may_have_run


NAMES = st.text("ab_. é1", max_size=4) | st.sampled_from(["begin_answer", "x" * 70, "x" * 70 + "y", "a_a"])


@examples(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(NAMES, st.lists(NAMES, max_size=5, unique=True)), max_size=4))
def test_names_are_valid_and_distinct_across_sources(sources):
    listings = [
        (ToolSource(id=uuid.UUID(int=number), name=name), ListedTool(name=tool))
        for number, (name, tools) in enumerate(sources)
        for tool in tools
    ]
    offered = name_tools(listings, reserved=["begin_answer"])
    assert [tool.tool for tool in offered] == [tool for _, tools in sources for tool in tools]
    assert len({"begin_answer", *(tool.name for tool in offered)}) == len(offered) + 1
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", tool.name, re.ASCII) for tool in offered)
