"""examples/django_chat in real Chromium."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
from playwright.sync_api import expect

from apps.connectors.models import Connector
from apps.devstack.demo import server as demo
from apps.devstack.services import free_port
from tests.clients.example import caching_browser, example, fill_sign_up, running_example, signed_up, visit
from tests.clients.guides import PASSWORD
from tests.support.cast import make_connector, unique, update
from tests.support.chatting import box, button, expect_not_kept, expect_texts, say, second_tab
from tests.support.feed import Reader, http
from tests.support.provider import Call

__all__ = ["caching_browser", "example", "running_example", "visit"]


def answer(provider, *steps):
    """An agent with tools streams only after the handoff."""
    provider.script(Call("begin_answer"))
    provider.script(*steps)


def tool_results(provider):
    return " ".join(sent["content"] for sent in provider.requests[-1]["messages"] if sent["role"] == "tool")


def test_a_tool_acts_for_its_user_once_confirmed_and_for_nobody_else(stack, example, visit, provider):
    def refunded(tab):
        return tab.request.get("/orders").text().count("refunded")

    tab, stranger = signed_up(visit()), signed_up(visit())
    for decision, outcome, refunds in ("Decline", "Declined", 0), ("Confirm", "Confirmed", 1):
        provider.script(Call("refund_order", {"order_id": 1042}))
        answer(provider, f"{outcome} it is.")
        say(tab, "Refund it")
        expect(button(tab, decision)).to_be_visible()
        assert refunded(tab) == 0
        button(tab.get_by_role("group", name="Refund an order"), decision).click()
        expect(tab.locator(".exchange").last).to_contain_text(f"{outcome}order_id1042")
        expect(tab.locator(".reply .text").last).to_have_text(f"{outcome} it is.")
        expect(button(tab, "Stop")).to_be_hidden()
        assert (refunded(tab), refunded(stranger)) == (refunds, 0)
    assert "1043" in provider.requests[-1]["messages"][0]["content"]  # The server's context.
    stranger.reload()
    expect(stranger.get_by_text("How can I help?")).to_be_visible()

    for headers in {}, {"Authorization": "Bearer wrong"}:
        assert http.post(f"{example.url}/mcp", headers=headers, json={}).status_code == 401

    # The same actor id, on another of the agent's connections.
    elsewhere = make_connector(Connector.objects.get(name="Example chat").agent)
    provider.script(Call("look_up_order", {"order_id": 1042}))
    provider.script("Sorry.")
    Reader(stack.web.url, elsewhere, actor=tab.locator("html").get_attribute("data-user")).ask()
    assert "only in the app's own chat" in tool_results(provider)


def test_the_scripted_model_shows_a_source_a_question_and_a_card(agent, example, visit, monkeypatch):
    monkeypatch.setattr(demo, "SECONDS_PER_WORD", 0)
    update(agent.model, base_url=f"http://127.0.0.1:{(port := free_port())}/v1")
    with demo.serve_demo(port):
        tab = signed_up(visit())
        say(tab, "What is your returns policy?")
        source = tab.locator(".sources").get_by_role("link", name="Returns and refunds")
        assert "within 30 days" in http.get(source.get_attribute("href")).text
        say(tab, "Where is my order?")
        button(tab, "Order 1043").click()
        expect(tab.locator(".order")).to_have_text("Order 1043shippeda set of winter tyres€74")
        expect(tab.locator(".reply .text").last).to_contain_text("Order 1043 is a set of winter tyres")
        expect(tab.locator('.input + [data-from="card"]')).to_have_count(1)


def test_a_chat_is_gone_from_every_page_once_its_login_ends(example, visit, provider):
    tab = signed_up(visit(), name := unique("reader"))
    answer(provider, "Private")
    # A new CSRF token, as after a login in another tab, costs the open page nothing.
    tab.context.clear_cookies(name="example_csrf")
    say(tab, "Mine?")
    expect_texts(tab, "Mine?", "Private")
    other = second_tab(tab)
    expect_texts([tab, other], "Mine?", "Private")

    # The login expires, which only the server knows.
    box(tab).fill("Unsent")
    with closing(sqlite3.connect(example.folder / "example.sqlite3")) as database, database:
        database.execute("delete from django_session")
    for each in tab, other:
        expect(button(each, "Log in")).to_be_visible()
    tab.fill("[name=username]", name)
    tab.fill("[name=password]", PASSWORD)
    button(tab, "Log in").dblclick()
    expect_texts([tab, other], "Mine?", "Private")
    expect(box(tab)).to_have_value("Unsent")

    box(other).fill("Unsent too")
    tab.get_by_role("button", name="Log out").click()
    for each in tab, other:
        expect(button(each, "Log in")).to_be_visible()
        expect_not_kept(each, "Unsent")
    tab.evaluate("history.back()")
    tab.wait_for_url("**/login?next=/")
    expect_texts(tab)


def test_sign_up_refuses_a_weak_password_and_may_be_sent_twice(example, visit):
    tab = visit()
    fill_sign_up(tab, name := unique("reader"), "1")
    button(tab, "Sign up").click()
    expect(tab.locator(".errorlist")).to_contain_text("too short")
    fill_sign_up(tab, name)
    button(tab, "Sign up").dblclick()
    expect(box(tab)).to_be_visible()

    def post(name, password=PASSWORD):
        with httpx2.Client(base_url=example.url, timeout=45) as browser:
            token = browser.get("/sign-up").cookies["example_csrf"]
            form = {"username": name, "password1": password, "password2": password}
            return browser.post("/sign-up", data=form | {"csrfmiddlewaretoken": token})

    with ThreadPoolExecutor() as pool:
        assert {sent.status_code for sent in pool.map(post, [unique("twice")] * 2)} == {200, 302}
    assert "already exists" in post(name).text
