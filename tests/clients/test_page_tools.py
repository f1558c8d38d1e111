"""Tools in the page, sources, cards and labelled answers, with the guides' own `useChat` and `HttpAgent`."""

import json

import pytest
from mcp import types

from tests.clients.pages import Pages
from tests.support.cast import update
from tests.support.provider import Call, Commentary, Gate

CARD = {"type": "progress", "text": "Order 9 is refunded.", "data": {"id": 9, "eta": None}}
POLICY = "https://help.test/refunds"
COLOURS, SIZES = {"choices": ["red", "blue"]}, {"choices": ["S", "L"]}
CALLS = {
    "Buy": [Call("read_selection", {}), Call("ask", COLOURS), Call("ask", SIZES)],
    "Refund": [Call("ask", COLOURS), Call("refund", {"query": "9"})],
    "Read it all": [Call("read_selection", {"size": 70_000})],
    "Choose": [Call("ask", COLOURS)],
}


@pytest.fixture
def pages(peers, connector, source):
    update(connector, capabilities=["client_tools", "confirm", "rewrite"])
    pages = Pages(peers, [f"{kind}_tools" for kind in ("sdk7", "sdk6", "agui")])
    peers.load(pages.pages)
    pages.shows("ready")
    return pages


def test_calls_cards_and_sources_outlast_a_reload(pages, peers, provider, source, tools):
    def respond(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return [f"See {POLICY}"]
        return CALLS.get(last["content"].splitlines()[-1], ["Hello."])

    def told(count):
        """The last results that each page's model was given."""
        requests = [body for body in provider.requests if body["messages"][-1]["role"] == "tool"][-3:]
        [results] = {tuple(each["content"] for each in body["messages"][-count:]) for body in requests}
        return results

    link = types.ResourceLink(type="resource_link", uri=POLICY, name="refunds", title="Refunds")
    tools.behave("refund", lambda query: types.CallToolResult(content=[link], _meta={"formation/card": CARD}))
    update(source, public_parts=True, confirmation_required=["refund"])
    provider.respond = respond
    reply = f"See {POLICY}"

    # Three calls in one response. The page answers one by itself, and the user the others, across reloads.
    pages.do("send", "Buy")
    pages.shows("asking", "Buy", asked=[COLOURS, SIZES])
    assert pages.results_of("ran") == [["read_selection", "ask", "ask"]] * 3
    pages.rests_at("asking", "Buy", asked=[COLOURS, SIZES])
    assert pages.results_of("ran") == [["ask", "ask"]] * 3
    pages.do("answer", {"value": None})
    pages.shows("asking", "Buy", asked=[SIZES])
    pages.do("answer", {"error": "Closed the dialog"})
    said = ["Buy", reply]
    pages.shows("ready", *said)
    assert pages.results_of("ran") == [["ask", "ask"]] * 3
    pages.rests_at("ready", *said)
    selection, colour, size = told(3)
    assert '"tea"' in selection and colour.endswith("null") and "Closed the dialog" in size

    # A call beside a confirmation, whose tool gives a card and a source.
    pages.do("send", "Refund")
    pages.shows("asking", *said, "Refund")
    pages.do("answer", {"value": "red"})
    pages.shows("asking", *said, "Refund", asked=[{"query": "9"}])
    pages.do("confirm", True)
    *parts_of, agui = (view["all"] for view in pages.rests_at("ready", *said, "Refund", reply).values())
    for messages in parts_of:
        card, call, _, _, cited = messages[-1]["parts"]
        assert (card["type"], card["data"], call["type"], call["output"]) == (
            "data-card",
            CARD,
            "tool-ask",
            "red",
        )
        assert (cited["type"], cited["url"], cited["title"]) == ("source-url", POLICY, "Refunds")
    card, _, result, last = agui[-4:]
    assert (card["role"], card["content"], result["content"]) == ("activity", CARD, '"red"')
    assert last["metadata"]["sources"] == [{"url": POLICY, "title": "Refunds", "cited": True}]

    # An edit takes the card away, and is offered the tools too. An answer that is too large holds nothing up.
    pages.do("edit", 1, "Read it all")
    said += ["Read it all", reply]
    assert CARD["text"] not in json.dumps(pages.shows("ready", *said))
    assert "64 KiB" in told(1)[0]

    # The next message denies a call.
    pages.do("send", "Choose")
    pages.shows("asking", *said, "Choose")
    pages.do("send", "No")
    pages.rests_at("ready", *said, "Choose", reply, "No", "Hello.", asked=[])


def test_a_labelled_answer_streams_and_a_call_withdraws_it(pages, provider, agent):
    calling, ending, writing = Gate(), Gate(), Gate()
    first = [Commentary("Private"), "Let me look.", calling, Call("lookup", {"query": "tea"}), ending]
    update(agent.model, api="responses")
    provider.respond = lambda body: ["We have", writing, " 42."] if "in stock" in json.dumps(body) else first
    pages.do("send", "Tea?")
    for gate, texts in ((calling, ["Let me look."]), (ending, []), (writing, ["We have"])):
        pages.shows(None, "Tea?", *texts)
        gate.open()
    pages.shows("ready", "Tea?", "We have 42.")
    assert "Private" not in json.dumps(pages.peers.views)
