"""What the admin adds to <formation-chat>, in Chromium. tests/clients/test_element.py has the element itself."""

import json

from playwright.sync_api import expect

from apps.conversations.models import Attachment
from formation.admin.display import url_of
from formation.limits import FILE_BYTES
from tests.console.operators import client_of, furnish, log_in, make_operator, press
from tests.support.cast import make_agent, update
from tests.support.chat_server import Hold
from tests.support.chatting import (
    box,
    button,
    expect_not_kept,
    expect_runs,
    expect_texts,
    problem,
    say,
    transfer,
)
from tests.support.files import ZIP, png
from tests.support.provider import Call

PAGE = b"<script>document.title = 'Ran'</script>"


def test_the_settings_apply_at_once_and_no_text_outlasts_access(playground, provider, connector):
    page = playground
    provider.script("Yes")
    chats = page.get_by_role("navigation", name="Chats")
    expect(chats).to_be_visible()
    press(page, "Settings")
    page.get_by_label("Context").fill('{"plan": ')
    page.get_by_role("switch", name="List, rename").click()
    expect(page.locator(".chats")).to_have_count(0)
    press(page, "Close")
    say(page, "Private")
    expect(page.locator(".unsent")).to_contain_text("Mend the context")
    press(page, "Settings")
    page.get_by_label("Context").fill('{"plan": "platinum"}')
    page.get_by_role("switch", name="List, rename").click()
    page.mouse.click(5, 5)
    press(page, "Send again")
    expect_texts(page, "Private", "Yes")
    expect(chats.locator("[aria-current]")).to_have_text("Private")
    assert "platinum" in json.dumps(provider.requests[0])

    for width, height in ((844, 390), (320, 568)):
        page.set_viewport_size({"width": width, "height": height})
        expect(box(page)).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == width

    update(connector.conversations.get(), revoked=True)
    expect(problem(page)).to_contain_text("revoked")
    expect(page.locator("main")).not_to_contain_text("Private")
    box(page).fill("Unsent")
    other = page.context.new_page()
    other.goto("/admin/")
    press(other, "Log out")
    expect_not_kept(page, "Unsent")
    expect(button(other, "Log out")).to_have_count(0)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(problem(page)).to_contain_text("logged out")


def test_an_operator_watches_a_chat_and_saves_its_files(playground, provider, connector, source, tmp_path):
    page = playground
    update(source, confirmation_required=["refund"])
    provider.script(Call("refund", {"query": "all"}))
    provider.script("Seen")
    (large := tmp_path / "large.txt").write_bytes(b"x" * 2**20)
    transfer(page, "paste", "shot.png", png(red=200))
    transfer(page, "drop", "<b>.html", PAGE)
    page.locator("[type=file]").set_input_files(large)
    expect(page.get_by_role("link", name="large.txt")).to_be_visible()
    press(page, "Remove large.txt")
    say(page, "Look")
    expect(button(page, "Confirm")).to_be_visible()
    watcher = page.context.new_page()
    watcher.goto(url_of(conversation := connector.conversations.get()))
    expect(watcher.locator(".confirmation .badge")).to_have_text("Needs an answer")
    expect(watcher.get_by_role("log").get_by_role("button")).to_have_count(0)
    press(page, "Decline")
    expect_runs(page, "completed")
    press(page, "Helpful")
    expect(watcher.get_by_text("Rated up")).to_be_visible()
    for shown in (page, watcher):
        expect_texts(shown, "Look", "Seen")
        expect(shown.locator(".message img")).to_have_js_property("naturalWidth", 8)
        response = shown.request.get(shown.get_by_role("link", name="<b>.html").get_attribute("href"))
        assert response.body() == PAGE
        assert response.headers["content-type"].startswith("text/plain")
        assert response.headers["content-disposition"].startswith("attachment")
        assert "sandbox" in response.headers["content-security-policy"]

    # A file is served only under its own conversation, and only once it has been sent.
    files = Attachment.objects.filter(connector=connector)
    outsider = make_operator(other_agent := make_agent(provider))
    other = furnish(other_agent, outsider, "theirs").conversation
    sent = {"attachment": files.get(name="shot.png").pk}
    assert client_of(outsider).get(url_of(other, "file"), sent).status_code == 404
    for wanted in (files.get(name="large.txt").pk, "x"):
        assert page.request.get(f"{url_of(conversation, 'file')}?attachment={wanted}").status == 404

    page.get_by_role("link", name="View run").click()
    link = page.locator("#question").get_by_role("link", name="shot.png")
    assert page.request.get(link.get_attribute("href")).body() == png(red=200)


def test_a_chat_platforms_files_appear_as_they_come_and_one_of_no_use_says_why(
    page, operator, provider, install
):
    slack = install("slack", capabilities=["attachments"])
    provider.script("Seen")
    slack.on("download", hold := Hold(applied=False))
    files = [slack.file(slack.keep(data), name) for name, data in (("a.zip", ZIP), ("b.log", b"Text"))]
    slack.say("", files=[*files, {**slack.file(slack.keep(b""), "<b>.txt"), "size": FILE_BYTES + 1}])
    log_in(page, operator)
    page.goto(url_of(slack.connector.conversations.get()))
    expect(page.locator(".files li")).to_have_text(["<b>.txtIt is over 10 MiB."])
    hold.opened.set()
    expect(page.locator(".files li")).to_contain_text(["a.zip", "b.log", "<b>.txt"])
    expect(page.locator(".files a span")).to_have_text(["b.log"])
