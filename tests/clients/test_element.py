"""<formation-chat> in Chromium, behind a real proxy."""

import json
import re

from mcp import types
from playwright.sync_api import expect

from apps.conversations.models import Message, Run
from formation.limits import FILE_BYTES
from tests.clients.chat_site import browser, intercept, site, visit
from tests.clients.node import JS, ROOT, run
from tests.support.browser import INSECURE_HOST
from tests.support.cast import make_source, update
from tests.support.chatting import (
    answer,
    box,
    button,
    expect_not_kept,
    expect_runs,
    expect_texts,
    expect_the_same_after_a_reload,
    problem,
    say,
    second_tab,
    transfer,
)
from tests.support.feed import Reader
from tests.support.files import ZIP, png
from tests.support.oauth_server import OAuthToolServer
from tests.support.provider import Call, Finish, Gate
from tests.support.waiting import eventually

__all__ = ["browser", "site", "visit"]

PHONE = {"viewport": {"width": 320, "height": 568}, "is_mobile": True, "has_touch": True}


def in_the_guide(language):
    guide = (ROOT / "docs/chat-component.md").read_text()
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", guide, re.M | re.S))


def chats(page):
    return page.get_by_role("navigation", name="Chats").get_by_role("link")


def held_request(page, held):
    """Playwright calls a route's handler only while it is asked for something."""
    return eventually(lambda: page.title() and held).pop()


def test_markdown_streams_as_text_to_two_tabs_across_a_reload_and_a_restart(stack, visit, provider):
    hostile = "<img src=x> [run](javascript:alert(1)) ![pixel](data:image/png;base64,AA==)"
    in_link, in_table, in_row, in_fence = Gate(), Gate(), Gate(), Gate()
    provider.script(
        *("See **the [docs](https://exa", in_link, "mple.com)**.\n\nTimes:\n\n| a | b |\n|-", in_table),
        *("--|--:|\n| 1 | 2", in_row, " |\n\n```sh\necho '<b>'", in_fence, f" -n\n```\n\n{hostile}"),
    )
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    other = second_tab(page)
    say(page, "<b>Tea?</b>")
    expect_texts([page, other], "<b>Tea?</b>", "See the docs")
    page.reload()
    in_link.open()
    expect_texts([page, other], "<b>Tea?</b>", "See the docs.Times:")

    stack.web.kill()
    expect(other.get_by_text("Reconnecting…")).to_be_visible()
    in_table.open()
    stack.web.start()
    expect(answer(page).locator("td")).to_have_text(["1", "2"])
    in_row.open()
    expect(answer(page).locator("pre")).to_have_text("echo '<b>'")
    answer(page).locator("code").evaluate(
        "code => getSelection().setBaseAndExtent(code.firstChild, 0, code.firstChild, 4)"
    )
    in_fence.open()
    for each in page, other:
        expect(answer(each)).to_contain_text(hostile)
    assert page.evaluate("String(getSelection())") == "echo"
    assert [each.get_attribute("href") for each in answer(page).locator("a, img, b").all()] == [
        "https://example.com"
    ]
    button(answer(page), "Copy").click()
    eventually(lambda: page.evaluate("navigator.clipboard.readText()") == "echo '<b>' -n")
    assert len(provider.requests) == 1


def test_queue_stop_interrupt_edit_regenerate_and_rate(visit, provider):
    page = visit()
    provider.script("First", Gate())
    provider.script("Second", Gate())
    say(page, "One")
    expect_texts(page, "One", "First")
    box(page).fill("Two")
    button(page, "Queue").click()
    expect(page.locator(".run").last).to_contain_text("Queued")
    button(page, "Stop").dblclick(delay=60)
    expect(box(page)).to_be_focused()
    expect_texts(page, "One", "First", "Two", "Second")
    expect_runs(page, "cancelled", "running")

    provider.script(Finish("content_filter"))
    provider.script("Edited", Finish("length"))
    provider.script("Again")
    box(page).fill("Secret")
    button(page, "Interrupt").click()
    last = page.locator(".exchange").last
    expect(last).to_contain_text("A content filter refused")
    expect(button(last, "Regenerate")).to_have_count(0)

    box(page).fill("Half a thought")
    button(last, "Edit").press("Enter")
    page.reload()
    expect(box(page)).to_have_value("Secret")
    say(page, "Three")
    expect(last).to_contain_text("Ask for the rest")
    expect(box(page)).to_have_value("Half a thought")
    button(last, "Regenerate").press("Enter")
    expect_texts(page, "One", "First", "Two", "Second", "Three", "Again")
    expect(box(page)).to_be_focused()
    assert "Secret" not in json.dumps(provider.requests[-1])

    button(last, "Not helpful").dblclick(delay=60)
    button(last, "Comment").press("Enter")
    page.get_by_role("dialog").get_by_role("textbox").fill("Too short")
    page.keyboard.press("Enter")
    expect(button(last, "Comment")).to_be_focused()
    expect(page.get_by_role("button", name="Not helpful", pressed=True)).to_have_count(1)
    assert Message.objects.get(rating="down", text="Again").rating_comment == "Too short"
    expect_the_same_after_a_reload(page)


def test_chats_have_addresses_and_titles_and_a_change_reaches_another_tab(visit, provider):
    provider.respond = lambda body: ["Yes"]
    page = visit()
    say(page, "Older")
    expect_texts(page, "Older", "Yes")
    other = second_tab(page)
    box(page).fill("Kept")
    button(page, "New chat").click()
    say(page, "Newer")
    expect(page).to_have_title("Newer · Shop")
    expect(other).to_have_title("Older · Shop")
    page.go_back()
    expect_texts(page, "Older", "Yes")
    expect(box(page)).to_have_value("Kept")

    current = page.locator("li:has([aria-current])")
    intercept(page, "rename", lambda route: route.fulfill(status=429))
    button(current, "Rename").click()
    page.keyboard.type("<b>Mine</b>\n")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    page.unroute_all()
    page.keyboard.press("Enter")
    for each in page, other:
        expect(chats(each)).to_have_text(["Newer", "<b>Mine</b>"])

    button(current, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(chats(other)).to_have_text(["Newer"])
    expect_texts([page, other])
    expect(box(page)).to_be_focused()
    expect(box(page)).to_have_value("")

    other.goto(f"/?chat={'x' * 300}")
    expect(problem(other)).not_to_be_empty()
    expect(chats(other)).to_have_text(["Newer"])


def test_a_message_is_never_lost_or_sent_twice_and_a_refused_feed_comes_back(visit, provider, agent):
    provider.respond = lambda body: ["Yes"]
    page, held = visit(), []
    unsent = page.locator(".unsent")
    intercept(page, "send", lambda route: held.append(route))
    say(page, "One")
    say(page, "Two")
    box(page).fill("Typed since")
    # The first arrives and its response is lost. The client does not retry a 429, which spares the test its backoff.
    (first := held_request(page, held)).fetch()
    first.fulfill(status=429)
    held_request(page, held).fulfill(status=429)
    expect(unsent).to_have_text([re.compile("^TwoNot sent")])
    page.unroute_all()
    page.reload()
    button(unsent, "Send again").click()
    expect_texts(page, "One", "Yes", "Two", "Yes")
    expect(box(page)).to_have_value("Typed since")
    assert Run.objects.filter(agent=agent).count() == 2

    update(agent, enabled=False)
    expect(problem(page)).to_contain_text("switched off")
    expect_texts(page)
    say(page, "Three")
    expect(unsent).to_contain_text("Not sent. The assistant is switched off")
    update(agent, enabled=True)
    button(unsent, "Send again").click()
    expect_texts(page, "One", "Yes", "Two", "Yes", "Three", "Yes")
    expect(problem(page)).to_be_empty()

    say(page, "x" * 100_001)
    expect(problem(page)).to_contain_text("at most 100,000 characters")
    assert len(box(page).input_value()) == 100_001


def test_an_edit_follows_its_message_when_another_tab_replaces_it(stack, visit, provider, connector):
    provider.respond = lambda body: ["Yes"]
    elsewhere = Reader(stack.web.url, connector, actor="ann", key="ann:main")
    elsewhere.send("One", "q1")
    elsewhere.send("Two", "q2")
    page, held = visit(), []
    expect_texts(page, "One", "Yes", "Two", "Yes")
    button(page, "Edit").last.click()
    intercept(page, "send", lambda route: held.append(route))
    say(page, "Mine")
    late = held_request(page, held)
    elsewhere.send("Theirs", "q3", replaces="q2")
    late.fallback()
    expect(page.get_by_text("That message was changed elsewhere")).to_be_visible()
    page.unroute_all()
    box(page).press("Enter")
    expect_texts(page, "One", "Yes", "Mine", "Yes")

    button(page, "Edit").last.click()
    elsewhere.send("Afresh", "q4", replaces="q1")
    expect(page.get_by_text("The message that you were editing is gone")).to_be_visible()
    box(page).press("Enter")
    expect_texts(page, "Afresh", "Yes", "Mine", "Yes")


def test_files_are_pasted_dropped_and_picked_and_none_goes_missing_unannounced(visit, provider, tmp_path):
    provider.respond = lambda body: ["Seen"]
    page, held = visit(), []
    tray, log = page.get_by_role("list", name="Files to send"), page.get_by_role("log")
    (archive := tmp_path / "a.zip").write_bytes(ZIP)
    (huge := tmp_path / "huge.txt").write_bytes(b"x" * (FILE_BYTES + 1))
    box(page).fill("Look")
    transfer(page, "paste", "cell.png", png(blue=9), ["text/plain", "text/html"])
    transfer(page, "paste", "shot.png", png(red=200))
    with page.expect_file_chooser() as chooser:
        button(page, "Attach files").click()
    chooser.value.set_files([archive, huge])
    expect(tray.get_by_role("alert")).to_have_text(
        [re.compile("^a.zip.+"), "huge.txtA file can be at most 10 MiB."]
    )

    intercept(page, "upload", lambda route: held.append(route))
    transfer(page, "drop", "<b>.log", b"exit 137")
    cut_off = held_request(page, held)
    page.reload()
    cut_off.abort()
    expect(tray.get_by_role("listitem")).to_contain_text(
        ["shot.png", "a.zip", "huge.txt", "upload was cut off"]
    )
    expect(tray.locator("img")).to_have_js_property("naturalWidth", 8)

    # Send waits for an upload, and gives up if that is refused.
    transfer(page, "drop", "b.zip", ZIP)
    box(page).press("Enter")
    held_request(page, held).fallback()
    expect(tray.get_by_role("alert").last).to_contain_text("b.zip")
    transfer(page, "drop", "<b>.log", b"exit 137")
    box(page).press("Enter")
    held_request(page, held).fallback()
    expect_texts(page, "Look", "Seen")
    expect(log.get_by_role("link")).to_contain_text(["shot.png", "<b>.log"])
    expect(tray.get_by_role("listitem")).to_have_count(0)

    button(page, "Edit").click()
    button(tray, "Remove shot.png").click()
    say(page, "")
    expect_texts(page, "Seen")
    provider.script("Again")
    button(page, "Regenerate").click()
    expect_texts(page, "Again")
    with page.expect_download() as download:
        log.get_by_role("link").click()
    assert download.value.path().read_bytes() == b"exit 137"
    assert "exit 137" in json.dumps(provider.requests[-1])


def test_on_a_phone_nothing_is_confirmed_or_declined_by_accident(visit, provider, source, tools):
    update(source, confirmation_required=["refund"], approval_required=["refund"])
    provider.script(Call("refund", {"query": f"<b>{'W' * 80}</b>"}))
    page = visit(**PHONE)
    box(page).fill("Refund me")
    button(page, "Send").tap()
    asked = page.get_by_role("group", name="refund")
    expect(asked).to_contain_text("<b>WWW")

    box(page).fill("yes please")
    expect(page.get_by_text("Sending one declines it")).to_be_visible()
    send = button(page, "Send").bounding_box()
    button(page, "Chats").tap()
    expect(button(page.get_by_role("dialog"), "Close")).to_be_focused()
    page.touchscreen.tap(send["x"] + send["width"] - 4, send["y"] + 10)
    expect(page.get_by_role("dialog")).to_have_count(0)
    button(page, "Send").click()  # Another tap there could count as the second of a double tap.
    button(page.get_by_role("dialog", name="Decline “refund”?"), "Cancel").click()
    expect(box(page)).to_have_value("yes please")

    page.evaluate("document.documentElement.style.fontSize = '200%'")
    assert page.locator(".scroller").evaluate("it => it.scrollWidth - it.clientWidth") == 0
    expect(button(page, "Send")).to_be_in_viewport(ratio=1)
    button(asked, "Confirm").press("Enter")
    expect(page.get_by_text("Waiting for our staff to approve")).to_be_visible()
    expect(box(page)).to_be_focused()
    assert not tools.called("refund")


def test_only_what_is_allowed_shows_and_nothing_outlasts_its_login(stack, site, visit, provider, connector):
    provider.script("Private")
    site.allow[:] = ["replaces"]
    page = visit()
    say(page, "Mine?")
    expect_runs(page, "completed")
    names = "all => all.map((each) => each.ariaLabel)"
    assert page.get_by_role("button").evaluate_all(names) == ["Edit", "Copy answer", "Regenerate", "Send"]

    backend = Reader(stack.web.url, connector, actor="ann", key="ann:main")
    backend.pause()
    backend.post_messages(("s1", "staff", "I am here"))
    expect(page.locator('[data-from="staff"]')).to_have_text("SupportI am here")
    expect(page.get_by_text("A person has taken over")).to_be_visible()
    assert page.get_by_role("button").evaluate_all(names) == ["Copy answer", "Send"]

    def becomes(user):
        site.user = user
        page.evaluate("dispatchEvent(new Event('focus'))")

    box(page).fill("Unsent")
    site.user = None
    expect(page.locator(".frame")).to_have_text("You are logged out. Log in to go on.")
    expect(page).to_have_title("Shop")
    expect_not_kept(page, "Unsent")
    becomes("ann")
    expect(box(page)).to_have_value("Unsent")
    becomes("bob")
    expect(box(page)).to_have_value("")
    expect_texts(page)
    expect_not_kept(page, "Unsent")

    # A server that is down has logged nobody out.
    box(page).fill("Bob's own")
    page.route("**/feed/main?session", lambda route: route.fulfill(status=503))
    page.reload()
    expect(problem(page)).to_contain_text("cannot be reached")
    assert "Bob's own" in page.evaluate("JSON.stringify(sessionStorage)")
    # The login ends while no element is there to see it.
    page.goto("/page.js")
    page.unroute_all()
    site.user = None
    page.goto("/")
    expect(problem(page)).to_contain_text("logged out")
    expect_not_kept(page, "Bob's own")


IN_REACT = """
import { StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";

function App() {
  const [step, setStep] = useState(0);
  const chat = (
    <formation-chat src={step ? "/feed/second" : "/feed/first"} embedded words={{ send: `Go ${step}` }}>
      <p slot="welcome">Step {step}</p>
    </formation-chat>
  );
  return <><button onClick={() => setStep(step + 1)}>Next</button>{step < 2 && chat}{step > 2 && <Help />}</>;
}
createRoot(document.querySelector("main")).render(<StrictMode><App /></StrictMode>);
"""


def test_in_react_it_follows_its_props_and_gives_up_its_stream(site, visit, provider, connector):
    provider.script("Yes")
    site.body = "<main></main>"
    source = in_the_guide("jsx") + IN_REACT
    site.script = run(
        JS / "node_modules/.bin/esbuild", "--bundle", "--loader=jsx", "--jsx=automatic", input=source
    )
    page = visit()
    expect(page.get_by_text("Step 0")).to_be_visible()
    box(page).fill("Hello?")
    button(page, "Go 0").click()
    expect_texts(page, "Hello?", "Yes")
    button(page, "New chat").click()
    expect_texts(page)
    assert (page.url, page.title(), connector.conversations.get().key) == (
        f"{site.url}/",
        "Shop",
        "ann:first",
    )
    button(page, "Next").click()
    expect(button(page, "Go 1")).to_be_visible()
    expect(page.get_by_text("Step 1")).to_be_visible()
    eventually(lambda: site.open_requests == 1)
    button(page, "Next").click()
    eventually(lambda: site.open_requests == 0)
    button(page, "Next").click()
    expect(button(page, "Ask")).to_be_visible()


PAGE_SCRIPT = """
const chat = document.querySelector("formation-chat");
chat.cards = { order: ({ id }) => Object.assign(document.createElement("i"), { textContent: `No. ${id}` }) };
chat.tools = {
  look({ forever }) {
    localStorage.calls = Number(localStorage.calls ?? 0) + 1;
    return forever ? new Promise(() => {}) : { seen: location.pathname };
  },
};
"""


def test_cards_sources_questions_and_a_tool_that_runs_once_in_two_tabs(site, visit, provider, source, tools):
    def look_up(query):
        card = {"type": query, "text": "<b>As text</b>", "data": {"id": 7}}
        link = types.ResourceLink(type="resource_link", uri=f"https://help.test/{query}", name=f"<i>{query}")
        return types.CallToolResult(content=[link], _meta={"formation/card": card})

    def told():
        return [each["content"] for each in provider.requests[-1]["messages"] if each["role"] == "tool"]

    update(source, public_parts=True)
    tools.behave("lookup", look_up, read_only_hint=True)
    site.script = PAGE_SCRIPT
    site.tools += [
        {"name": name, "description": name, "parameters": {"type": "object"}} for name in ("look", "ask_user")
    ]
    provider.script(Call("lookup", {"query": "order"}), Call("lookup", {"query": "other"}))
    provider.script(Call("look", {}))
    provider.script(Call("look", {"forever": True}))
    provider.script(Call("ask_user", {"question": "Which <b>one</b>?", "choices": ["Red", "Blue"]}))
    provider.script(Call("ask_user", {"question": "Why?"}))
    provider.script("See https://help.test/order")
    page = visit()
    say(page, "Go")
    eventually(lambda: page.evaluate("localStorage.calls") == "2")
    other = second_tab(page)
    expect(other.get_by_text("Waiting for this page…")).to_be_visible()
    page.reload()
    button(other.get_by_role("group", name="Which <b>one</b>?"), "Blue").press("Enter")
    expect(box(other)).to_be_focused()
    expect(page.get_by_role("group", name="Why?")).to_be_visible()
    say(page, "It suits me")
    expect_runs(page, "completed")

    assert page.evaluate("localStorage.calls") == "2"
    expected = ["seen", "may or may not have finished", "Blue", "It suits me"]
    assert [words in result for words, result in zip(expected, told()[2:], strict=True)] == [True] * 4
    expect(page.locator("formation-chat > div > i")).to_have_text("No. 7")
    expect(page.get_by_text("<b>As text</b>").filter(visible=True)).to_have_count(1)
    expect(page.get_by_role("group", name="Sources").get_by_role("link")).to_have_text(["<i>order help.test"])
    expect(page.get_by_text("Also looked at (1)")).to_be_visible()


def test_the_guides_scripts_work_over_plain_http_and_steps_keep_their_order(
    site, visit, provider, source, tools
):
    def look_up(query):
        card = {"type": "order", "text": "An order", "data": {"number": query, "status": "<b>sent"}}
        return types.CallToolResult(content=[], _meta={"formation/card": card})

    update(source, public_parts=True, confirmation_required=["refund"])
    tools.behave("lookup", look_up, read_only_hint=True)
    site.url = site.url.replace("127.0.0.1", INSECURE_HOST)
    site.script = 'const chat = document.querySelector("formation-chat");' + in_the_guide("javascript")
    site.tools.append({"name": "read_selection", "description": "Reads", "parameters": {"type": "object"}})
    provider.script(Call("lookup", {"query": "1"}), Call("read_selection", {}))
    provider.script(Call("refund", {"query": "1"}))
    provider.script(Call("lookup", {"query": "2"}))
    provider.script("1. One\n\nThen\n\n7. Seven")
    page = visit()
    expect(page.get_by_text("Womit kann ich helfen?")).to_be_visible()
    assert page.evaluate("[isSecureContext, navigator.locks]") == [False, None]
    say(page, "Go")
    button(page, "Confirm").click()
    expect_runs(page, "completed")
    expect(page.locator("formation-chat > div > b")).to_have_text(["Order 1: <b>sent", "Order 2: <b>sent"])
    expect(page.locator('[data-from="card"], .input')).to_contain_text(["An order", "refund", "An order"])
    assert answer(page).locator("ol").evaluate_all("lists => lists.map((list) => list.start)") == [1, 7]
    button(page, "Copy answer").click()
    eventually(lambda: "Seven" in page.evaluate("String(getSelection())"))


def test_a_sign_in_finishes_in_its_new_window_or_by_a_pasted_code(
    stack, site, visit, provider, agent, connector
):
    def ask(page):
        provider.script(Call("sign_in_to_shop", {}))
        provider.script("You are in")
        button(page, "New chat").click()
        say(page, "My diary")
        with page.context.expect_page() as opened:
            button(page.get_by_role("group", name="Sign in to shop"), "Sign in").click()
        opened.value.get_by_label("User").fill("ann")
        assert opened.value.evaluate("opener") is None
        button(opened.value, "Allow").click()
        return opened.value

    with OAuthToolServer() as server:
        make_source(agent, server, auth="per_actor")
        update(connector, sign_in_return_url=f"{site.url}/")
        page = visit(also=(stack.web.url, server.issuer))
        window = ask(page)
        expect_texts([page, window], "My diary", "You are in")
        assert window.url == page.url

        site.user = "bob"
        update(connector, sign_in_return_url="")
        page.reload()
        shown = ask(page).get_by_text(re.compile(r"fsi_\w+"))
        say(page, "fsi_wrong")
        expect(problem(page)).to_contain_text("That code did not work")
        say(page, f"It says {shown.inner_text()}")
        expect_texts(page, "My diary", "You are in")
        expect(page.get_by_role("group", name="Sign in to shop")).to_contain_text("Signed in")
    assert "fsi_" not in json.dumps(provider.requests)
