"""A sign-in to a tool source, with the guides' own `useChat` and `HttpAgent`, and credentials from both clients."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from apps.tools.credentials import code_in
from formation_client import BlockingFormation
from tests.clients.guides import settings_for
from tests.clients.node import run
from tests.clients.pages import Pages
from tests.support.cast import update
from tests.support.oauth_server import OAuthToolServer
from tests.support.provider import Call

IN_NODE = """
import { Formation } from "./src/index.js";
const { FORMATION_URL: url, FORMATION_INSTALL_ID: installId, FORMATION_SECRET: secret, TOKEN: token } = process.env;
const formation = new Formation({ url, installId, secret });
await formation.deleteCredential({ actorId: 1, source: "shop" });
await formation.putCredential({ actorId: 1, source: "shop", token, expiresAt: new Date(Date.now() + 3_600_000) });
"""


@pytest.fixture
def tools():
    with OAuthToolServer() as server:
        yield server


def model(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return ["In stock." if "in stock" in last["content"] else "Cannot tell."]
    offered = [tool["function"]["name"] for tool in body["tools"]]
    return [Call("lookup" if "lookup" in offered else "sign_in_to_shop", {})]


def test_a_page_declines_or_brings_its_code_and_a_backend_its_token(
    peers, web, connector, source, provider, tools
):
    update(connector, capabilities=["sign_in"])
    update(source, auth="per_actor")
    provider.respond = model
    formation = BlockingFormation(web.url, str(connector.id), connector.secret)
    pages = Pages(peers, [f"{kind}_signing" for kind in ("sdk7", "sdk6", "agui")])
    peers.load(pages.pages)
    pages.shows("ready")

    pages.do("send", "Tea?")
    pages.rests_at("asking", "Tea?")
    pages.do("signIn", None)
    said = ["Tea?", "Cannot tell.", "Now?"]
    pages.shows("ready", *said[:2])

    # In turn, as the pages are one user's, and a credential serves them all.
    for name in pages.pages:
        page = Pages(peers, [name])
        page.do("send", "Now?")
        page.shows("asking", *said)
        page.do("signIn", "wrong")
        [asked] = peers.comes_to(
            name, lambda view: view["status"] == "asking" and "error" in view["asked"][0], "the refusal"
        )["asked"]
        assert asked["source"] == "shop" and "wrong" in asked["error"]
        page.do("signIn", code_in(tools.consent(asked["url"], name).text.partition("<main>")[2]))
        page.shows("ready", *said, "In stock.")
        formation.delete_credential(actor_id=1, source="shop")
    pages.rests_at("ready", *said, "In stock.")

    chat = formation.conversation("backend", actor_id=1)
    expiry = datetime.now(UTC) + timedelta(hours=1)
    formation.put_credential(actor_id=1, source="shop", token=tools.issue("python"), expires_at=expiry)
    chat.reply(chat.send("Tea?")["run_id"])
    env = os.environ | settings_for(web.url, connector) | {"TOKEN": tools.issue("node")}
    run("node", "--input-type=module", "--eval", IN_NODE, env=env)
    chat.reply(chat.send("Tea?")["run_id"])
    assert tools.users_of("lookup") == [*pages.pages, "python", "node"]
