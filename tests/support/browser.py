"""Real Chromium, from PATH, on the running stack."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)

# Browsers trust loopback's own names as they do HTTPS, but not this one for it.
INSECURE_HOST = "shop.test"


@contextmanager
def launched_chromium(*, caching_pages=False):
    """People's browsers have the back/forward cache, which Playwright turns off."""
    # The shell has no toolbars to draw, and so opens a page for a sixth of the work.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=[
                *("--disable-gpu", "--disable-quic", "--no-proxy-server"),
                f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1",
                *["--enable-bfcache"] * caching_pages,
            ],
            ignore_default_args=["--disable-back-forward-cache"] if caching_pages else None,
        )


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright is open, no other event loop can run on this thread."""
    with launched_chromium() as browser:
        yield browser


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
