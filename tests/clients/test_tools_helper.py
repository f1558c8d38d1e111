"""`formation_client.tools`, over real HTTP and the official MCP client."""

import asyncio
import json
import os
import re
import threading
from contextlib import asynccontextmanager
from decimal import Decimal
from types import SimpleNamespace
from typing import Annotated

import httpx2
import pytest
from fastapi import FastAPI
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.responses import PlainTextResponse

from formation_client.link import tls_context
from formation_client.tools import Actor, Card, Result, Source, ToolError, Tools
from tests.clients.hosting import hosted
from tests.clients.node import ROOT
from tests.support.cast import make_source
from tests.support.feed import http
from tests.support.provider import Call

META = {"formation/connector_id": "ours", "formation/actor_id": "7", "formation/context": {"plan": "pro"}}

tools = Tools(token="sesame", install_id=["ours", "ours-too"])


@tools.tool(title="Who am I", read_only=True)
def who(actor: "Actor", schema: int = 0) -> dict:
    """Says who asks."""
    assert threading.current_thread().name == "AnyIO worker thread"
    return {"id": actor.id, "schema": schema, **actor.context}


@tools.tool
async def find(query: str) -> Result:
    if query == "nothing":
        raise ToolError("No such thing.")
    if query == "crash":
        raise RuntimeError("private detail")
    card = Card("price", "It costs 9.50.", {"euros": Decimal("9.50")})
    return Result("Found.", sources=[Source("https://shop.example/a", "A")], card=card)


@asynccontextmanager
async def connected(url):
    async with (
        httpx2.AsyncClient(
            headers={"Authorization": "Bearer sesame"}, timeout=45, verify=tls_context()
        ) as transport,
        Client(streamable_http_client(f"{url}/mcp", http_client=transport)) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def url():
    with hosted(tools) as url:
        yield url


async def test_the_actor_comes_from_formation_and_is_no_argument(url):
    async with connected(url) as client:
        listed = (await client.list_tools()).tools[0]
        assert (listed.title, listed.description) == ("Who am I", "Says who asks.")
        assert listed.annotations.read_only_hint and list(listed.input_schema["properties"]) == ["schema"]
        result = await client.call_tool("who", {"schema": 2, "actor": {"id": "8"}}, meta=META)
        assert json.loads(result.content[0].text) == {"id": "7", "schema": 2, "plan": "pro"}
        strangers = [META | {"formation/actor_id": actor_id} for actor_id in ("", "formation-operator:7")]
        for meta in {}, META | {"formation/connector_id": "other"}, *strangers:
            refused = await client.call_tool("who", {}, meta=meta)
            assert refused.is_error and "only in the app's own chat" in refused.content[0].text


async def test_a_result_has_sources_and_a_card_and_only_a_tool_error_is_told(url):
    async with connected(url) as client:
        found, missing, crashed = await asyncio.gather(
            *(client.call_tool("find", {"query": query}) for query in ("a", "nothing", "crash"))
        )
    text, link = found.content
    assert (text.text, link.type, link.uri, link.title) == (
        "Found.",
        "resource_link",
        "https://shop.example/a",
        "A",
    )
    assert found.meta["formation/card"] == {
        "type": "price",
        "text": "It costs 9.50.",
        "data": {"euros": "9.50"},
    }
    assert missing.is_error and "No such thing." in missing.content[0].text
    assert crashed.is_error and "private" not in crashed.content[0].text


@pytest.mark.parametrize("given", [b"", b"Bearer", b"Bearer wrong", b"Basic sesame", b"Bearer s\xe9same"])
def test_a_caller_without_the_token_is_refused(url, given):
    assert http.post(f"{url}/mcp", headers={"Authorization": given}, json={}).status_code == 401


async def test_it_is_a_route_of_fastapi_or_stands_beside_any_app():
    routed = FastAPI()
    routed.add_route("/mcp", tools)
    for app, elsewhere in (routed, 404), (tools.beside(PlainTextResponse("The site")), 200):
        with hosted(app) as url:
            async with connected(url) as client:
                assert not (await client.call_tool("who", {}, meta=META)).is_error
            assert http.get(f"{url}/mcp-guide").status_code == elsewhere


@pytest.mark.parametrize("annotation", [None, Actor | None, list[Actor], Annotated[Actor, "the user"]])
def test_a_user_that_the_model_could_write_is_refused_at_once(annotation):
    def tool(user): ...

    tool.__annotations__ = {"user": annotation} if annotation else {}
    with pytest.raises(TypeError, match="Actor"):
        Tools(token="t", install_id="i").tool(tool)


@pytest.mark.parametrize(("token", "install_id"), [("", "i"), (" ", "i"), ("t", ""), ("t", [])])
def test_an_empty_setting_is_refused(token, install_id):
    with pytest.raises(ValueError, match="needs a value"):
        Tools(token=token, install_id=install_id)


def test_the_guides_first_tool_gives_its_user_a_card_and_a_source(reader, connector, provider, monkeypatch):
    monkeypatch.setitem(os.environ, "TOOLS_TOKEN", "sesame")
    monkeypatch.setitem(os.environ, "FORMATION_INSTALL_ID", str(connector.id))
    sample = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/tools.md").read_text(), re.S)[1], sample)

    def parts_shown_to(reader):
        provider.script(Call("look_up_order", {"number": 1042}))
        provider.script("Done.")
        reader.ask()
        return {part["kind"]: part for each in reader.snapshot()["messages"] for part in each["parts"]}

    with hosted(sample["tools"]) as url:
        headers = {"Authorization": "Bearer sesame"}
        make_source(connector.agent, SimpleNamespace(url=url), headers=headers, public_parts=True)
        parts = parts_shown_to(reader)
        assert (parts["data"]["type"], parts["data"]["data"]) == (
            "order",
            {"number": 1042, "status": "shipped"},
        )
        assert (parts["source"]["url"], parts["source"]["title"]) == (
            "https://shop.example/orders/1042",
            "Order 1042",
        )
        assert list(parts_shown_to(reader.but(key="other", actor="reader-8"))) == ["text"]
        assert "The customer has no order 1042." in json.dumps(provider.requests[-1])
