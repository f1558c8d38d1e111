"""Sources and cards: the two things of a tool's result that readers may be shown."""

import json
from datetime import timedelta

import pytest
from django.db.models.functions import Now
from mcp import types

from apps.conversations.models import Message, Run
from apps.runtime import retention
from apps.runtime.models import ToolCall, Turn
from apps.runtime.tools.public_parts import _cites
from apps.tools.results import read_result
from tests.console.test_actors import Api
from tests.support.api import conform
from tests.support.cast import update
from tests.support.feed import message_in
from tests.support.provider import Call, Gate
from tests.support.tool_server import held_at
from tests.support.waiting import eventually

CARD = {"type": "order", "text": "Order 1042 has shipped.", "data": {"id": 1042, "eta": None}}


def link(uri, title=None, **more):
    return types.ResourceLink(type="resource_link", uri=uri, name="article", title=title, **more)


def result(*links, card=None, failed=False):
    content = [types.TextContent(type="text", text="Margin: 61%"), *links]
    return types.CallToolResult(content=content, is_error=failed, _meta={"formation/card": card})


@pytest.fixture
def shop(source, tools, provider):
    update(source, public_parts=True)
    articles = [link(f"https://help.test/{n}", f"Article {n}") for n in [*range(1, 31), 25]]
    tools.behave("lookup", lambda: result(*articles, card=CARD))
    provider.script(Call("lookup", {}))
    provider.respond = lambda body: ["See https://help.test/25, and https://help.test/invented."]


def test_a_reply_has_its_sources_and_a_card_until_an_edit(
    stack, reader, provider, agent, connector, source, webhook, shop
):
    run, feed = reader.ask()
    assert "Article 25: https://help.test/25" in provider.requests[1]["messages"][-1]["content"]
    _, card, reply = feed.state["messages"]
    assert (card["id"], card["status"], card["runId"]) == (
        f"card:{ToolCall.objects.get(run=run['id']).id}",
        "complete",
        run["id"],
    )
    assert card["parts"] == [
        {"id": "text", "kind": "text", "text": CARD["text"], "format": "plain", "streaming": False},
        {"id": "data-1", "kind": "data", "type": "order", "data": CARD["data"]},
    ]
    sources = [
        {"url": f"https://help.test/{n}", "title": f"Article {n}", "cited": n == 25}
        for n in [25, *range(1, 20)]
    ]
    assert reply["parts"][1:] == [
        {"id": f"source-{n}", "kind": "source", **each} for n, each in enumerate(sources, 1)
    ]
    conform(feed.state, {"$ref": "#/components/schemas/Snapshot"})
    hooks = [webhook.wait_for(kind) for kind in ("card", "reply")]
    for hook in hooks:
        conform(hook, {"$ref": "#/components/schemas/Webhook"})
    assert (hooks[0]["text"], hooks[0]["card"]["data"], hooks[1]["sources"]) == (
        CARD["text"],
        CARD["data"],
        sources,
    )
    assert "Margin" not in json.dumps([feed.events, hooks])

    Run.objects.filter(pk=run["id"]).update(finished_at=Now() - timedelta(days=31))
    retention.erase_batch()
    assert ToolCall.objects.filter(run=run["id"], result="", links=[]).exists()
    assert reader.snapshot()["messages"] == feed.state["messages"]
    [exported] = Api(stack, agent).export(connector, reader.actor)["conversations"]
    assert [(each["card"], each["sources"]) for each in exported["messages"][1:]] == [
        ({"type": "order", "data": CARD["data"]}, []),
        (None, sources),
    ]

    update(source, disclosure="nobody")
    assert reader.snapshot()["messages"] == []
    update(source, disclosure="private")
    update(connector, capabilities=["rewrite"])
    reader.send("Hi", "q2", replaces="q1")
    assert not {"card", "reply:q1"} & {
        name for each in reader.snapshot()["messages"] for name in (each["id"], each["id"][:4])
    }
    assert set(Message.objects.filter(run=run["id"], parts=[]).values_list("kind", "text")) == {
        ("card", ""),
        ("reply", ""),
    }


def test_nothing_is_shown_without_the_switch(reader, source, shop):
    update(source, public_parts=False)
    _, feed = reader.ask()
    assert [len(message["parts"]) for message in feed.state["messages"]] == [1, 1]


def test_a_bad_card_is_left_out_and_named_and_its_call_succeeds(reader, provider, tools, source):
    update(source, public_parts=True)
    cards = [CARD | {"data": {"big": "x" * 17_000}}, CARD | {"text": " "}, "order", CARD | {"type": "a\nb"}]
    cards += [CARD | {"data": {"image": {"data": "x" * 20_000}}}, CARD | {"data": {}, "text": "NUL\0"}]
    tools.behave("lookup", lambda query: result(card=cards[int(query)]))
    provider.script(*(Call("lookup", {"query": str(n)}) for n in range(len(cards))))
    provider.script("Done")
    run, feed = reader.ask()
    assert [
        [part.get("data", part.get("text")) for part in each["parts"]] for each in feed.state["messages"]
    ][1:] == [["NUL\ufffd", {}], ["Done"]]
    assert {call.status for call in ToolCall.objects.filter(run=run["id"])} == {"succeeded"}
    said = Turn.objects.get(run=run["id"]).source_errors["shop"]
    assert "lookup (r1) was left out: it must be at most 16 KiB" in said and said.count("left out") == 5


@pytest.mark.parametrize("meanwhile", ["stop", "switch", "disclosure"])
def test_a_result_that_comes_too_late_shows_nothing(reader, connector, tools, source, shop, meanwhile):
    update(connector, commands_enabled=True)
    tools.behave("lookup", held_at(gate := Gate(), result(link("https://help.test/25"), card=CARD)))
    run_id = reader.send()
    eventually(gate.reached.is_set)
    if meanwhile == "stop":
        reader.cancel(run_id)
    else:
        update(source, **({"public_parts": False} if meanwhile == "switch" else {"disclosure": "nobody"}))
    gate.open()
    eventually(Run.objects.filter(pk=run_id).exclude(finished_at=None).exists)
    assert not Message.objects.filter(run=run_id).exclude(parts=[]).exists()
    assert not message_in(reader.snapshot(), f"card:{ToolCall.objects.get(run=run_id).id}")


def test_a_chat_gets_the_cards_text_and_the_cited_sources(install, provider, source, tools):
    update(source, public_parts=True)
    links = [
        link("https://help.test/a_(b)", "[x](https://evil.test) <!channel>"),
        link("https://help.test/2"),
    ]
    tools.behave("lookup", lambda: result(*links, card=CARD | {"text": "2 * 3 a_b ![i](https://evil.test)"}))
    provider.script(Call("lookup", {}))
    provider.script("See https://help.test/a_(b)")
    slack = install("slack", streaming_enabled=False)
    slack.say()
    eventually(slack.deliveries.filter(kind="reply", status="delivered").exists)
    assert slack.visible() == [
        r"2 \* 3 a_b !\[i\](https://evil.test)",
        "See https://help.test/a_(b)\n\nSources:\n"
        "- [\\[x\\](https://evil.test) <\u200b!channel>](https://help.test/a_%28b%29)",
    ]


def test_only_web_pages_meant_for_people_are_links():
    refused = ["javascript:alert(1)", "file:///etc/passwd", "https://", "https://a:b@help.test/", "http://[x"]
    private = link("https://help.test/notes", annotations=types.Annotations(audience=["assistant"]))
    good = [link('https://help.test/a b\u202e"é', " Two\nlines "), link("HTTP://help.test")]
    read = read_result(result(*map(link, refused), private, *good))
    assert read.links == [
        {"url": "https://help.test/a%20b%E2%80%AE%22é", "title": "Two lines"},
        {"url": "HTTP://help.test", "title": "article"},
    ]
    failed = read_result(result(*good, card=CARD, failed=True))
    assert (failed.links, failed.card) == ([], None)


def test_an_address_is_not_cited_by_a_longer_one():
    cited = ["{}", "{}.", "[a]({})", "<{}>", "_{}_", "{}#top", "{}/", "见{}。", "{}2 and {}"]
    longer = ["{}2", "{}/2", "{}?x=1", "{}-b", "{}.html"]
    url = "https://help.test/1"
    assert [text for text in cited + longer if _cites(text.replace("{}", url), url)] == cited
