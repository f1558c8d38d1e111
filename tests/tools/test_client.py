"""A source's server may be slow, huge or wrong, and its tools may have any names."""

import re
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from apps.tools.client import ListedTool, SourceError, call_tool, list_tools
from apps.tools.models import ToolSource
from apps.tools.offering import name_tools
from tests.support.provider import Gate
from tests.support.tool_server import held_at


async def call(tools, name):
    return await call_tool(ToolSource(url=tools.url), name, {}, meta={})


async def test_only_a_read_only_or_idempotent_tool_is_repeatable(tools):
    tools.behave("save", str, idempotent_hint=True)
    tools.behave("tidy", str, destructive_hint=False)
    listed = await list_tools(ToolSource(url=tools.url))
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


async def test_a_long_result_is_cut_and_a_huge_one_refused(tools):
    tools.behave("lookup", lambda: "\x00" + "x" * 60_000)
    text = (await call(tools, "lookup")).text
    assert text.startswith("\ufffdxx") and text.endswith("60,001 characters. Ask for less.]")
    assert len(text) < 50_100
    tools.behave("lookup", lambda: "x" * 5_000_000)
    with pytest.raises(SourceError, match="more than 4 MiB"):
        await call(tools, "lookup")


@pytest.mark.parametrize(
    ("status", "content_type", "message"),
    [
        (200, "text/event-stream", "more than 4 MiB"),
        (200, "application/json", "more than 4 MiB"),
        (401, "", "HTTP 401"),
    ],
)
async def test_a_server_that_never_stops_or_refuses_us_is_explained(status, content_type, message):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            with suppress(ConnectionError):
                for _ in range(2000 if content_type else 0):
                    self.wfile.write(b": " + b"x" * 65_000 + b"\n\n")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            with pytest.raises(SourceError, match=message) as raised:
                await list_tools(ToolSource(url=f"http://127.0.0.1:{server.server_port}/mcp"))
        finally:
            server.shutdown()
    assert not raised.value.may_have_run


NAMES = st.text("ab_. é1", max_size=4) | st.sampled_from(["begin_answer", "x" * 70, "x" * 70 + "y", "a_a"])


@examples(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(NAMES, st.lists(NAMES, max_size=5, unique=True)), max_size=4))
def test_names_are_valid_and_distinct_across_sources(sources):
    listings = [
        (
            ToolSource(id=uuid.UUID(int=number), name=name),
            [ListedTool(name=tool, description="", parameters={}, repeatable=False) for tool in tools],
        )
        for number, (name, tools) in enumerate(sources)
    ]
    offered = name_tools(listings, reserved=["begin_answer"])
    assert [tool.tool for tool in offered] == [tool for _, tools in sources for tool in tools]
    assert len({"begin_answer", *(tool.name for tool in offered)}) == len(offered) + 1
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", tool.name, re.ASCII) for tool in offered)
