"""An operator's own sign-in, and what a run's page shows of sources, cards and inputs."""

import pytest
from playwright.sync_api import expect

from apps.conversations.models import Run
from formation.admin.display import url_of
from tests.console.operators import log_in, press
from tests.runtime.test_client_tools import ASK
from tests.runtime.test_public_parts import CARD, link, result
from tests.runtime.test_sign_in import asked_to_sign_in, put, reply_to
from tests.support.cast import update
from tests.support.oauth_server import OAuthToolServer
from tests.support.provider import Call
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture
def tools():
    with OAuthToolServer() as server:
        yield server


@pytest.fixture(autouse=True)
def acts_as_each_person(connector, source):
    update(connector, capabilities=["sign_in", "client_tools"], streaming_enabled=False)
    update(source, auth="per_actor", public_parts=True)


def test_an_operator_signs_in_sets_a_guard_and_signs_out(browser, stack, reader, operator, source, tools):
    put(reader, tools.issue("bob"))
    with browser.new_context(base_url=stack.web.url) as context:
        context.set_default_timeout(PATIENCE * 1000)
        log_in(page := context.new_page(), operator)
        page.goto(url_of(source))
        expect(page.get_by_text("The server wants a sign-in")).to_be_visible()
        page.get_by_role("link", name="Sign in as yourself").click()
        page.get_by_label("User").fill("ann")
        press(page, "Allow")
        page.get_by_role("group", name="anns_diary").get_by_label("Operator approves").check()
        expect(page.locator("#sign-in h2")).to_have_text("1 person is connected")
        press(page, "Save")
        expect(page.get_by_text("Saved “shop”.")).to_be_visible()
        press(page, "Sign out")
        expect(page.get_by_role("link", name="Sign in as yourself")).to_be_visible()
    source.refresh_from_db()
    assert source.approval_required == ["anns_diary"] and not tools.refresh
    assert [each.actor_id for each in source.user_credentials.all()] == [reader.actor]


def test_a_runs_page_shows_its_sign_in_card_page_answer_and_source(reader, provider, tools, console):
    tools.behave("lookup", lambda: result(link("https://help.test/1", "<i>Returns"), card=CARD))
    for said in (Call("sign_in_to_shop", {}), Call("lookup", {}), Call("ask", {}), "See https://help.test/1"):
        provider.script(said)
    run = Run.objects.get(pk=asked_to_sign_in(reader, client_tools=[ASK])["runId"])
    put(reader, tools.issue("ann"))
    reader.respond(str(eventually(run.inputs.filter(kind="client_tool").first).pk), value="<b>Blue")
    reply_to(run.pk)
    page = console.get(url_of(run)).text
    shown = [
        "Sign-in to <code>shop</code>",
        "Card <code>order</code>",
        CARD["text"],
        "&lt;b&gt;Blue",
        "Cited",
    ]
    assert [each for each in [*shown, '"noreferrer">&lt;i&gt;Returns</a>'] if each not in page] == []
