"""The playground, as an operator uses it."""

from playwright.sync_api import expect

# The transcript with no trace of how it came to be: white space between blocks depends on how the text was split.
_ON_SCREEN = "document.getElementById('messages').outerHTML.replace(/\\s+/g, '')"


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def say(page, text):
    box(page).fill(text)
    page.keyboard.press("Enter")


def answer(page):
    return page.locator('[data-from="agent"] .text').last


def expect_texts(page, *texts):
    expect(page.locator(".message .text")).to_have_text(list(texts))


def expect_runs(page, *statuses):
    runs = page.locator(".run")
    expect(runs).to_have_count(len(statuses))
    for index, status in enumerate(statuses):
        expect(runs.nth(index)).to_have_attribute("data-status", status)


def expect_the_same_after_a_reload(page):
    expect(page.locator('[data-from="agent"] .tail:not(:empty)')).to_have_count(0)
    before = page.evaluate(_ON_SCREEN)
    page.reload()
    page.wait_for_function(f"before => {_ON_SCREEN} === before", arg=before)
