"""<formation-chat>, as a person uses it."""

from playwright.sync_api import expect

from tests.support.waiting import eventually

# Playwright has no way to put a file on the clipboard, or to drag one from the desktop.
_TRANSFER = """(box, [how, name, bytes, texts]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name, { type: name.endsWith("png") ? "image/png" : "" }));
    for (const type of texts) data.setData(type, "A cell");
    const options = { clipboardData: data, dataTransfer: data, bubbles: true, cancelable: true, composed: true };
    box.dispatchEvent(new (how === "paste" ? ClipboardEvent : DragEvent)(how, options));
}"""


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def say(page, text):
    box(page).fill(text)
    box(page).press("Enter")


def answer(page):
    return page.locator('[data-from="agent"] .text').last


def problem(page):
    return page.locator(".problem")


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    return other


def transfer(page, how, name, content, texts=()):
    box(page).evaluate(_TRANSFER, [how, name, list(content), list(texts)])


def expect_texts(pages, *texts):
    for page in pages if isinstance(pages, list) else [pages]:
        expect(page.locator(".message .text")).to_have_text(list(texts))


def expect_runs(page, *statuses):
    shown = "runs => runs.map((run) => run.dataset.status)"
    eventually(lambda: page.locator(".run").evaluate_all(shown) == list(statuses))


def expect_not_kept(page, text):
    eventually(lambda: text not in page.evaluate("JSON.stringify(sessionStorage)"))


def expect_the_same_after_a_reload(page):
    log = page.get_by_role("log")
    before = log.aria_snapshot()
    page.reload()
    eventually(lambda: log.aria_snapshot() == before)
