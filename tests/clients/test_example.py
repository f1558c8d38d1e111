"""examples/django_chat in real Chromium."""

import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
from playwright.sync_api import expect

from apps.connectors.models import Connector
from apps.conversations.models import Conversation
from formation_client import BlockingFormation
from tests.clients.example import (
    all_show,
    button,
    caching_browser,
    drop,
    example,
    fill_sign_up,
    paste_screenshot,
    pick,
    reloads_the_same,
    running_example,
    second_tab,
    send,
    shows_images,
    signed_up,
    visit,
)
from tests.clients.guides import PASSWORD
from tests.support.api import Operator
from tests.support.cast import make_connector, unique
from tests.support.feed import Reader, http
from tests.support.provider import Call, Finish, Gate
from tests.support.waiting import eventually

__all__ = ["caching_browser", "example", "running_example", "visit"]


def answer(provider, *steps):
    """An agent with tools streams only after the handoff."""
    provider.script(Call("begin_answer"))
    provider.script(*steps)


def tool_results(provider):
    return " ".join(sent["content"] for sent in provider.requests[-1]["messages"] if sent["role"] == "tool")


def test_two_tabs_show_one_answer_across_a_reload_and_restarts(stack, example, visit, provider):
    question, first, second, third = "<b>Tea?</b>", Gate(), Gate(), Gate()
    answer(provider, "One", first, " two", second, " three", third, " four.")
    tabs = [tab := signed_up(visit()), other := second_tab(tab)]
    send(tab, question)
    all_show(tabs, question, "One")
    tab.reload()
    first.open()
    all_show(tabs, question, "One two")

    stack.web.kill()
    expect(other.get_by_role("status")).to_have_text("Reconnecting…")
    second.open()
    stack.web.start()
    all_show(tabs, question, "One two three")

    example.close()
    third.open()
    example.start()
    all_show(tabs, question, "One two three four.")
    assert len(provider.requests) == 2


def test_a_reload_shows_what_was_on_screen_after_each_action(visit, provider):
    tabs = [tab := signed_up(visit()), other := second_tab(tab)]
    box, sidebar = tab.get_by_label("Message"), tab.get_by_role("navigation")
    answer(provider, "Half", Gate())
    answer(provider, "Long", Finish("length"))
    send(tab, "My key is sk-123")
    all_show(tabs, "My key is sk-123", "Half")
    send(tab, "Queued")
    button(other, "Stop").click()
    all_show(tabs, "My key is sk-123", "Half", "Queued", "Long")
    expect(tab.locator("footer .note")).to_have_text(["Stopped", "Failed: truncated"])
    reloads_the_same(tab)

    answer(provider, "Again")
    button(tab, "Regenerate").dblclick()
    all_show(tabs, "My key is sk-123", "Half", "Queued", "Again")

    box.fill("Unsent")
    button(tab, "Edit").first.click()
    reloads_the_same(tab)
    answer(provider, "Hello")
    send(tab, "No key")
    all_show(tabs, "No key", "Hello")
    expect(box).to_have_value("Unsent")
    assert len(provider.requests) == 8
    assert "sk-123" not in json.dumps(provider.requests[-1])
    assert "1043" in provider.requests[-1]["messages"][0]["content"]  # The server's context.

    button(tab, "Not helpful").click()
    tab.get_by_role("textbox", name="What was wrong?").fill("Curt")
    tab.keyboard.press("Enter")
    expect(button(other, "Not helpful")).to_have_attribute("aria-pressed", "true")
    operator = Operator(is_superuser=True)
    rated = "/api/agents/example/runs?rating=down"
    eventually(lambda: [run["rating_comment"] for run in operator.ok("GET", rated)["results"]] == ["Curt"])

    sidebar.get_by_role("link", name="No key").hover()
    button(sidebar, "Rename").click()
    tab.get_by_role("textbox", name="Name of this chat").fill("<i>Keys</i>")
    button(tab, "Save").click()
    for each in tabs:
        expect(each.get_by_role("navigation").get_by_role("link")).to_have_text(["<i>Keys</i>"])
    reloads_the_same(tab)

    sidebar.get_by_role("link").hover()
    button(sidebar, "Delete").click()
    button(tab.get_by_role("dialog"), "Delete").click()
    all_show([other])
    expect(other.get_by_role("navigation").get_by_role("link")).to_have_count(0)


def test_half_written_markdown_does_not_flicker_and_never_becomes_html(visit, provider):
    hostile = "<img src=x> [run](javascript:alert(1)) ![pixel](data:image/png;base64,AA==)"
    steps = {
        "See [the guide](/do": "See the guide",
        "cs) no.\n\n| Part | Pri": "See [the guide](/docs) no.",
        "ce |\n|---|---|\n| Bell | 1": "no. Part Price Bell 1",
        "2 |\n\n```sh\necho '<b>'": "Bell 12 Copyecho '<b>'",
        "\n``": "Bell 12 Copyecho '<b>'",
    }
    gates = [Gate() for _ in steps]
    script = [step for pair in zip(steps, gates, strict=True) for step in pair]
    answer(provider, *script, f"`\n\n{hostile} [Write](mailto:shop@example.com)")
    tab = signed_up(visit())
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    reply = tab.locator(".reply")
    send(tab, "Show me")
    for ending, gate in zip(steps.values(), gates, strict=True):
        expect(reply).to_have_text(re.compile(r"\s+".join(map(re.escape, ending.split())) + r"\s*$"))
        gate.open()

    expect(reply).to_contain_text(hostile)
    assert [link.get_attribute("href") for link in reply.locator("a, img, b").all()] == [
        "mailto:shop@example.com"
    ]
    button(reply, "Copy").click()
    expect(button(reply, "Copied")).to_be_visible()
    assert tab.evaluate("navigator.clipboard.readText()") == "echo '<b>'"


def test_files_are_pasted_dropped_and_picked_and_a_refusal_loses_nothing(visit, provider, tmp_path):
    tab = signed_up(visit())
    box, tray, log = tab.get_by_label("Message"), tab.get_by_label("Files to send"), tab.get_by_role("log")
    contents = {
        "<b>build.LOG": b"exit 137",
        "a-jpeg.png": tab.screenshot(type="jpeg"),
        "app.zip": b"PK\3\4\0\0",
        "huge.txt": b"x" * (10 * 2**20 + 1),
    }
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    text, jpeg, archive, huge = (tmp_path / name for name in contents)

    box.fill("Why?")
    paste_screenshot(tab)
    shows_images(tray, 1)
    drop(tab, text, huge, tmp_path)
    pick(tab, archive, jpeg, text)
    causes = ["huge.txt: A file can be at most 10 MiB.", "is a folder", "app.zip: This kind of file cannot"]
    expect(tray.get_by_role("alert")).to_contain_text(causes)
    expect(tray).not_to_contain_text("Uploading")
    tab.reload()
    expect(tray.get_by_role("listitem")).to_contain_text(["image.png", jpeg.name, text.name])
    shows_images(tray, 2)

    # Send waits for an upload, and gives up if that is refused.
    held = []
    tab.route(
        "**/feed",
        lambda route: held.append(route) if "app.zip" in route.request.post_data else route.fallback(),
    )
    pick(tab, archive)
    box.press("Enter")
    expect(tray).to_contain_text("Uploading app.zip")
    eventually(lambda: tab.title() and held)[0].fallback()
    expect(tray.get_by_role("alert")).to_contain_text("app.zip")
    tab.unroute("**/feed")
    expect(box).to_have_value("Why?")

    fetched = []
    tab.on("request", lambda sent: "?attachment=" in sent.url and fetched.append(sent.url))
    answer(provider, "Out", gate := Gate(), " of", " memory.")
    box.press("Enter")
    shows_images(log, 2)
    gate.open()
    expect(button(tab, "Regenerate")).to_be_visible()
    expect(tray).to_be_empty()
    assert len(fetched) == 2

    answer(provider, "Again")
    button(tab, "Regenerate").click()
    all_show([tab], "Why?<b>build.LOG", "Again")
    expect(button(tab, "Regenerate")).to_be_visible()
    reloads_the_same(tab)
    shows_images(log, 2)

    answer(provider, "Only files")
    button(tab, "Edit").click()
    button(tray, "Remove image.png").click()
    send(tab, "")
    all_show([tab], "<b>build.LOG", "Only files")
    shows_images(log, 1)
    expect(tab.get_by_role("navigation").get_by_role("link")).to_have_text(re.compile(r"\w"))
    with tab.expect_download() as download:
        log.get_by_role("link", name="build.LOG").click()
    assert download.value.path().read_bytes() == b"exit 137"
    assert "exit 137" in json.dumps(provider.requests[-1])


def test_a_tool_acts_for_its_user_once_confirmed_and_for_nobody_else(stack, example, visit, provider):
    def refunded(tab):
        return tab.request.get("/orders").text().count("refunded")

    tab, stranger = signed_up(visit()), signed_up(visit())
    for decision, outcome, refunds in ("Decline", "Declined", 0), ("Confirm", "Confirmed", 1):
        provider.script(Call("refund_order", {"order_id": 1042}))
        answer(provider, f"{outcome} it is.")
        send(tab, "Refund it")
        expect(tab.get_by_role("status")).to_have_text("Waiting for a decision…")
        expect(button(tab, decision)).to_be_visible()
        reloads_the_same(tab)
        assert refunded(tab) == 0
        button(tab.get_by_role("group", name="Refund an order"), decision).click()
        expect(tab.locator("article").last).to_contain_text(f"order_id1042{outcome}{outcome} it is.")
        assert (refunded(tab), refunded(stranger)) == (refunds, 0)
    stranger.goto(tab.url)
    expect(stranger.locator("#messages.loaded")).to_be_empty()

    for headers in {}, {"Authorization": "Bearer wrong"}:
        assert http.post(f"{example.url}/mcp", headers=headers, json={}).status_code == 401

    # The same actor id, on another of the agent's connections.
    elsewhere = make_connector(Connector.objects.get(name="Example chat").agent)
    provider.script(Call("look_up_order", {"order_id": 1042}))
    provider.script("Sorry.")
    Reader(stack.web.url, elsewhere, actor=tab.locator("html").get_attribute("data-user")).ask()
    assert "only in the app's own chat" in tool_results(provider)


def test_a_chat_is_gone_from_every_page_once_its_login_ends(example, visit, provider):
    tab = signed_up(visit(), name := unique("reader"))
    answer(provider, "Private")
    send(tab, "Mine?")
    other = second_tab(tab)
    all_show([tab, other], "Mine?", "Private")

    # The login expires, which only the server knows.
    tab.get_by_label("Message").fill("Unsent")
    with closing(sqlite3.connect(example.folder / "example.sqlite3")) as database, database:
        database.execute("delete from django_session")
    for each in tab, other:
        expect(button(each, "Log in")).to_be_visible()
    tab.fill("[name=username]", name)
    tab.fill("[name=password]", PASSWORD)
    button(tab, "Log in").dblclick()
    all_show([tab, other], "Mine?", "Private")
    expect(tab.get_by_label("Message")).to_have_value("Unsent")

    tab.get_by_role("button", name="Log out").click()
    for each in tab, other:
        expect(button(each, "Log in")).to_be_visible()
    tab.evaluate("history.back()")
    tab.wait_for_url("**/login?next=/chat/*")
    assert "Private" not in tab.content()


def test_pages_that_are_left_give_up_their_streams(stack, visit):
    def streams():
        return stack.web.metric("formation_subscriptions")

    tab = signed_up(visit())
    for leave in [tab.get_by_role("link", name="New chat").click] * 7 + [tab.reload] * 17:
        with tab.expect_response(lambda got: '"stream"' in (got.request.post_data or "")) as opened:
            leave()
        assert opened.value.status == 200
    eventually(lambda: streams() == 1)


def test_sign_up_refuses_a_weak_password_and_may_be_sent_twice(example, visit):
    tab = visit()
    fill_sign_up(tab, name := unique("reader"), "1")
    button(tab, "Sign up").click()
    expect(tab.locator(".errorlist")).to_contain_text("too short")
    fill_sign_up(tab, name)
    button(tab, "Sign up").dblclick()
    tab.wait_for_url("**/chat/*")

    def post(name, password=PASSWORD):
        with httpx2.Client(base_url=example.url, timeout=45) as browser:
            token = browser.get("/sign-up").cookies["example_csrf"]
            form = {"username": name, "password1": password, "password2": password}
            return browser.post("/sign-up", data=form | {"csrfmiddlewaretoken": token})

    with ThreadPoolExecutor() as pool:
        assert {sent.status_code for sent in pool.map(post, [unique("twice")] * 2)} == {200, 302}
    assert "already exists" in post(name).text


def test_a_person_takes_over_and_the_agent_speaks_first(stack, visit, provider):
    answer(provider, "Hello.")
    tab = signed_up(visit())
    send(tab, "Hi")
    all_show([tab], "Hi", "Hello.")
    stored = Conversation.objects.get(key__endswith=tab.url.rpartition("/")[2])
    formation = BlockingFormation(stack.web.url, str(stored.connector_id), stored.connector.secret)
    chat = formation.conversation(stored.key, actor_id=stored.actor_id)
    chat.pause()
    send(tab, "Anyone?")
    chat.post([{"role": "staff", "author_name": "<b>Ann</b>", "text": "Yes."}])
    all_show([tab], "Hi", "Hello.", "Anyone?", "Yes.")
    expect(tab.locator(".staff > b")).to_have_text("<b>Ann</b>")
    expect(tab.get_by_role("status")).to_have_text("A person has taken over, and will reply here.")
    for name in ("Stop", "Edit", "Regenerate"):
        expect(button(tab, name)).to_have_count(0)
    reloads_the_same(tab)

    ask = """async (body) => {
        const { key, csrf } = document.getElementById("chat").dataset;
        const headers = { "Content-Type": "application/json", "X-CSRFToken": csrf };
        return (await fetch(`${key}/feed`, { method: "POST", headers, body: JSON.stringify(body) })).status;
    }"""
    forged = (
        {"operation": "send", "message_id": "x", "text": "Hi", "role": "app"},
        {"operation": "post", "messages": [{"message_id": "x", "text": "Hi", "role": "staff"}]},
        {"operation": "pause", "paused": False},
    )
    assert [tab.evaluate(ask, body) for body in forged] == [400] * 3

    chat.resume()
    answer(provider, "It is ready.")
    chat.send("The export is ready", role="app")
    all_show([tab], "Hi", "Hello.", "Anyone?", "Yes.", "It is ready.")
    expect(tab.get_by_role("status")).to_be_empty()
    button(tab, "Helpful").last.click()
    expect(button(tab, "Helpful").last).to_have_attribute("aria-pressed", "true")
