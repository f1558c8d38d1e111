"""Real Chromium, from PATH, on the running stack."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright is open, no other event loop can run on this thread."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, stack):
    """The test fails if a page throws, breaks its content security policy, or asks another host for anything."""
    faults = []
    with browser.new_context(base_url=stack.web.url) as context:
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
        )
        context.on(
            "request", lambda request: request.url.startswith(stack.web.url) or faults.append(request.url)
        )
        yield context.new_page()
    assert faults == []
