"""Files in the playground and on a conversation's page, in Chromium."""

from playwright.sync_api import expect

from apps.conversations.models import Attachment
from formation.admin.display import url_of
from formation.limits import FILE_BYTES
from tests.console.chatting import box, expect_runs, expect_texts, expect_the_same_after_a_reload, say
from tests.console.operators import client_of, furnish, make_operator, press
from tests.support.cast import make_agent, update
from tests.support.chat_server import Hold
from tests.support.files import PDF, ZIP, png

PAGE = b"<script>document.title = 'Ran'</script>"
# Playwright has no way to put a file on the clipboard, or to drag one from the desktop.
_TRANSFER = """([how, name, bytes, texts]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name, { type: name.endsWith("png") ? "image/png" : "" }));
    for (const type of texts) data.setData(type, "A cell");
    const options = { clipboardData: data, dataTransfer: data, bubbles: true, cancelable: true };
    document.activeElement.dispatchEvent(new (how === "paste" ? ClipboardEvent : DragEvent)(how, options));
}"""


def transfer(page, how, name, content, texts=()):
    page.evaluate(_TRANSFER, [how, name, list(content), list(texts)])


def pick(page, files):
    with page.expect_file_chooser() as chooser:
        press(page, "Attach files")
    chooser.value.set_files(
        [
            {"name": name, "mimeType": "application/octet-stream", "buffer": data}
            for name, data in files.items()
        ]
    )


def expect_files(page, within, *names):
    expect(page.locator(f"{within} a span")).to_have_text(list(names))


def test_files_are_pasted_dropped_and_picked_and_an_operator_can_save_them(playground, provider, connector):
    page = playground
    provider.respond = lambda body: ["Seen"]
    box(page).fill("Look")
    transfer(page, "paste", "cell.png", png(blue=9), ["text/plain", "text/html"])
    transfer(page, "paste", "shot.png", png(red=200))
    transfer(page, "drop", "<b>.html", PAGE)
    pick(page, {"a.zip": ZIP, "wrong.log": b"Not this one"})
    expect(page.locator("#problem")).to_contain_text("Not attached: a.zip. This kind of file cannot be used.")
    expect_files(page, "#attached", "shot.png", "<b>.html", "wrong.log")
    press(page, "Remove wrong.log")
    expect(page.locator("#problem")).to_be_hidden()

    page.reload()
    expect(box(page)).to_have_value("Look")
    expect(page.locator("#attached img")).to_have_js_property("naturalWidth", 8)
    expect(page.get_by_text("not set to accept images")).to_be_visible()
    expect(page.get_by_text("not set to accept PDFs")).to_be_hidden()
    press(page, "Send")
    expect_runs(page, "completed")
    expect_files(page, "#attached")
    with page.expect_response(lambda response: response.status == 202):
        press(page, "Regenerate")
    watcher = page.context.new_page()
    conversation = connector.conversations.get()
    watcher.goto(url_of(conversation))
    for shown in (page, watcher):
        expect_texts(shown, "Look", "Seen")
        expect_files(shown, ".message", "shot.png", "<b>.html")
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
    for wanted in (files.get(name="wrong.log").pk, "x"):
        assert page.request.get(f"{url_of(conversation, 'file')}?attachment={wanted}").status == 404

    press(page, "Edit")
    press(page, "Remove <b>.html")
    say(page, "")
    expect_files(watcher, ".message", "shot.png")
    expect_texts(page, "Seen")
    expect_runs(page, "completed")
    expect_the_same_after_a_reload(page)
    page.get_by_role("link", name="View run").click()
    link = page.locator("#question").get_by_role("link", name="shot.png")
    assert page.request.get(link.get_attribute("href")).body() == png(red=200)


def test_send_waits_for_an_upload_and_a_refusal_keeps_the_text(playground, provider, connector, tmp_path):
    page = playground
    provider.script("Seen")
    largest, too_large = tmp_path / "largest.pdf", tmp_path / "huge.pdf"
    largest.write_bytes(PDF.ljust(FILE_BYTES))
    too_large.write_bytes(PDF.ljust(FILE_BYTES + 1))
    box(page).fill("Read these")
    page.locator("#picker").set_input_files([largest, too_large])
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_have_text("Not attached: huge.pdf. A file can be at most 10 MiB.")
    expect(box(page)).to_have_value("Read these")
    expect_texts(page)

    # Within one task, so that Send is pressed while the upload is under way.
    page.evaluate(
        f"given => {{ ({_TRANSFER})(given); document.getElementById('send').click() }}",
        ["drop", "notes.txt", list(b"Notes"), []],
    )
    expect_files(page, ".message", "largest.pdf", "notes.txt")
    expect(page.locator("#problem")).to_be_hidden()

    update(connector, capabilities=[])
    transfer(page, "paste", "shot.png", png())
    expect(page.locator("#problem")).to_contain_text("Turn on “Attach files” under Settings.")


def test_a_chat_platforms_files_appear_as_they_come_and_one_of_no_use_says_why(playground, provider, install):
    page, slack = playground, install("slack", capabilities=["attachments"])
    provider.script("Seen")
    slack.on("download", hold := Hold(applied=False))
    files = [slack.file(slack.keep(data), name) for name, data in (("a.zip", ZIP), ("b.log", b"Text"))]
    slack.say("", files=[*files, {**slack.file(slack.keep(b""), "<b>.txt"), "size": FILE_BYTES + 1}])
    page.goto(url_of(slack.connector.conversations.get()))
    expect(page.locator(".files li")).to_have_text(["<b>.txtIt is over 10 MiB."])
    hold.opened.set()
    expect(page.locator(".files li")).to_contain_text(["a.zipThis kind of file", "b.log", "<b>.txt"])
    expect_files(page, ".message", "b.log")
