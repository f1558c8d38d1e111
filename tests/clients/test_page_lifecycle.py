"""`BrowserClient` in real Chromium, over HTTP/1.1 and with the back/forward cache on."""

import json
import select
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.clients.node import JS
from tests.clients.scripted import event
from tests.support.browser import launched_chromium
from tests.support.waiting import PATIENCE, eventually

PAGE = b"""<!doctype html><body><script type="module">
import { BrowserClient } from "/browser.js";
addEventListener("pageshow", ({ persisted }) => (document.title = persisted ? "cached" : "fresh"));
window.statuses = [];
const chat = new BrowserClient({ hiddenPollMs: Number(location.hash.slice(1) || 600000) }).conversation("/feed");
for await (const outcome of chat.watch({ onStatus: (status) => statuses.push(status) }))
  document.body.textContent = outcome.value?.sequence ?? outcome.error.code;
</script>"""
# Headless Chromium counts every tab as visible.
SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


class App(SimpleHTTPRequestHandler):
    """Serves the page, the client's source, and a feed whose events are those up to `server.head` at connecting."""

    def __init__(self, *args):
        super().__init__(*args, directory=JS / "src")

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        super().do_GET() if self.path.endswith(".js") else self.answer(200, "text/html", PAGE)

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.server.logged_in:
            return self.answer(401, "application/json", b'{"error": {"code": "unauthenticated"}}')
        if asked["operation"] == "snapshot":
            return self.answer(200, "application/json", b'{"sequence": 0}')
        self.server.streams.add(self)
        missed = map(event, range(asked["after_sequence"] + 1, self.server.head + 1))
        self.answer(200, "text/event-stream", b"".join([b": open\n\n", *missed]))
        select.select([self.connection], [], [], 2 * PATIENCE)
        return self.server.streams.remove(self)

    def log_message(self, *args):
        pass


@pytest.fixture
def app():
    with ThreadingHTTPServer(("127.0.0.1", 0), App) as server:
        server.streams, server.head, server.logged_in = set(), 1, True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def context(app):
    with launched_chromium(caching_pages=True) as browser:
        yield browser.new_context(base_url=f"http://127.0.0.1:{app.server_port}")


def test_only_a_page_on_screen_holds_a_stream(app, context):
    def shows(text):
        expect(page.locator("body")).to_have_text(text, timeout=PATIENCE * 1000)

    page = context.new_page()
    for number in range(7):
        page.goto(f"/chat/{number}")
        shows("1")
        eventually(lambda: len(app.streams) == 1)

    page.evaluate(SET_HIDDEN, True)
    eventually(lambda: not app.streams)
    app.head = 2
    page.evaluate(SET_HIDDEN, False)
    shows("2")
    assert set(page.evaluate("statuses")) == {"live"}

    # A tab that stays hidden still catches up.
    page.goto("/chat/hidden#100")
    shows("2")
    app.head = 3
    page.evaluate(SET_HIDDEN, True)
    shows("3")

    app.logged_in = False
    page.evaluate("history.back()")
    # Playwright loses track of a page that comes back from the cache.
    devtools = context.new_cdp_session(page)
    seen = {"expression": "`${document.title} ${document.body.textContent}`"}
    eventually(
        lambda: devtools.send("Runtime.evaluate", seen)["result"].get("value") == "cached unauthenticated"
    )
    eventually(lambda: not app.streams)
