"""A whole chat in the playground, in Chromium."""

import json

from playwright.sync_api import expect

from apps.conversations.models import Message
from formation.admin.display import url_of
from tests.console.chatting import answer, box, expect_runs, expect_texts, expect_the_same_after_a_reload, say
from tests.console.operators import press
from tests.support.cast import update
from tests.support.provider import Call, Finish, Gate


def test_queue_stop_interrupt_edit_regenerate_and_rate(playground, provider):
    page = playground
    press(page, "Settings")
    page.get_by_label("Context").fill('{"plan": ')
    press(page, "Close")
    say(page, "One")
    expect(page.locator("#problem")).to_contain_text("Mend the context")
    press(page, "Settings")
    page.get_by_label("Context").fill('{"plan": "platinum"}')
    press(page, "Close")
    expect(page.locator("#problem")).to_be_hidden()

    begin = Gate()
    provider.script(begin, "First", Gate())
    provider.script("Second", Gate())
    press(page, "Send")
    expect(box(page)).to_be_focused()
    expect_runs(page, "running")
    box(page).fill("Two")
    press(page, "Queue")
    expect_runs(page, "running", "queued")
    begin.open()
    expect_texts(page, "One", "First", "Two")
    assert "platinum" in json.dumps(provider.requests[0])
    page.get_by_role("button", name="Stop", exact=True).dblclick()
    expect(box(page)).to_be_focused()
    expect_texts(page, "One", "First", "Two", "Second")
    expect_runs(page, "cancelled", "running")
    expect_the_same_after_a_reload(page)

    for text in ("Third", "Edited", "Again"):
        provider.script(text)
    box(page).fill("Secret")
    press(page, "Interrupt")
    expect_runs(page, "cancelled", "cancelled", "completed")

    box(page).fill("Half a thought")
    page.get_by_role("button", name="Edit", exact=True).last.click()
    expect(box(page)).to_have_value("Secret")
    page.reload()
    say(page, "Three")
    expect_texts(page, "One", "First", "Two", "Second", "Three", "Edited")
    expect(box(page)).to_have_value("Half a thought")
    expect_runs(page, "cancelled", "cancelled", "completed")
    page.get_by_role("button", name="Regenerate").last.click()
    expect_texts(page, "One", "First", "Two", "Second", "Three", "Again")
    expect_runs(page, "cancelled", "cancelled", "completed")
    assert "Secret" not in json.dumps(provider.requests[-1])

    page.get_by_role("button", name="Bad answer").last.click()
    press(page, "Comment")
    page.get_by_role("dialog").get_by_role("textbox").fill("Too short")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("button", name="Bad answer", pressed=True)).to_have_count(1)
    assert Message.objects.get(rating="down", text="Again").rating_comment == "Too short"
    expect_the_same_after_a_reload(page)


def test_each_feature_names_its_switch_and_chats_are_renamed_and_erased(playground, provider, connector):
    page = playground
    update(connector, capabilities=["confirm"])
    provider.respond = lambda body: ["Yes"]
    for question in ("Older", "Newer"):
        page.get_by_role("link", name="New chat").click()
        say(page, question)
        expect_runs(page, "completed")
    chats = page.get_by_role("navigation", name="Chats")
    expect(chats).to_contain_text("Turn on “List, rename and erase conversations”")
    press(page, "Regenerate")
    expect(page.locator("#problem")).to_contain_text("Turn on “Edit messages and regenerate answers”")
    press(page, "Settings")
    for name in ("Edit messages", "List, rename"):
        page.get_by_role("switch", name=name).click()
    press(page, "Close")
    expect(page.locator("#problem")).to_be_hidden()
    expect(chats.get_by_role("link")).to_have_text(["Newer", "Older"])
    connector.refresh_from_db()
    assert sorted(connector.capabilities) == ["confirm", "history", "rewrite"]

    chats.get_by_role("link", name="Older").click()
    expect_texts(page, "Older", "Yes")
    current = chats.locator("li:has([aria-current])")
    current.get_by_role("button", name="Rename").click()
    page.keyboard.type("<b>Mine</b>\n")
    expect(chats.get_by_role("link")).to_have_text(["Newer", "<b>Mine</b>"])
    current.get_by_role("button", name="Erase").click()
    page.get_by_role("dialog").get_by_role("button", name="Erase").click()
    expect(chats.get_by_role("link")).to_have_text(["Newer"])
    expect_texts(page)
    assert connector.conversations.count() == 1


def test_the_reader_confirms_a_call_and_operators_only_watch(playground, provider, connector, source, tools):
    page = playground
    update(source, confirmation_required=["refund"])
    for step in (Call("refund", {"query": "<b>all</b>"}), Call("refund", {"query": "half"}), "Refunded."):
        provider.script(step)
    say(page, "Refund me")
    expect(page.locator(".confirmation")).to_contain_text("<b>all</b>")
    expect(page.locator(".run")).to_contain_text("Waiting for confirmation")
    watcher = page.context.new_page()
    watcher.goto(url_of(connector.conversations.get()))
    expect(watcher.locator(".confirmation .badge")).to_have_text("Needs confirmation")
    expect(watcher.locator("#messages").get_by_role("button")).to_have_count(0)

    press(page, "Deny")
    expect(page.locator(".confirmation .badge")).to_have_text(["Denied", "Needs confirmation"])
    expect_the_same_after_a_reload(page)
    press(page, "Confirm")
    for shown in (page, watcher):
        expect(answer(shown)).to_have_text("Refunded.")
        expect(shown.locator(".confirmation .badge")).to_have_text(["Denied", "Confirmed"])
    assert len(tools.called("refund")) == 1


def test_markdown_streams_without_showing_its_markers_and_a_failure_says_what_to_do(playground, provider):
    page = playground
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("""() => {
        const messages = document.getElementById("messages");
        window.seen = "";
        new MutationObserver(() => (seen += messages.textContent))
            .observe(messages, { subtree: true, childList: true, characterData: true });
    }""")
    code = page.get_by_role("switch", name="Stream code too")
    code.click()
    expect(code).to_be_checked()
    in_link, in_table, in_row, in_fence = Gate(), Gate(), Gate(), Gate()
    provider.script(
        *("See **the [docs](https://exa", in_link, "mple.com)**.\n\nTimes:\n\n| a | b |\n|-", in_table),
        *("--|---|\n| 1 | 2", in_row, " |\n\n```sh\nls", in_fence, " -l\n```\n\nAnd th", Finish("length")),
    )
    say(page, "Hello?")
    expect(answer(page).locator("strong")).to_have_text("the docs")
    in_link.open()
    expect(answer(page)).to_have_text("See the docs. Times:")
    in_table.open()
    expect(answer(page).locator("td")).to_have_text(["1", "2"])
    in_row.open()
    expect(answer(page).locator("pre")).to_have_text("ls")
    in_fence.open()
    expect(answer(page)).to_contain_text("And th")
    expect(page.locator(".cut-short")).to_be_visible()
    expect(page.locator(".run .notice")).to_contain_text("Ask for the rest")
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "ls -l"
    assert not set(page.evaluate("seen")) & set("*[|`")

    provider.script(Finish("content_filter"))
    say(page, "And this?")
    expect(page.locator(".run .notice").last).to_contain_text("content filter")
