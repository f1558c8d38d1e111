"""An app with nothing but <formation-chat>, a proxy and a login, under the strictest content security policy."""

from contextlib import ExitStack

import pytest
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from apps.connectors.capabilities import Capability
from formation_client import Formation
from formation_client.proxy import OPTIONAL
from formation_client.starlette import Proxy
from tests.clients.hosting import hosted
from tests.support.browser import launched_chromium
from tests.support.cast import update
from tests.support.waiting import PATIENCE

POLICY = {"Content-Security-Policy": "default-src 'self'; require-trusted-types-for 'script'"}
PAGE = """<!doctype html><html lang="en"><title>Shop</title><meta name="viewport" content="width=device-width">
<script type="module" src="/page.js"></script>"""
ELEMENT = '<script type="module" src="/feed/main?element"></script><formation-chat src="/feed/main"></formation-chat>'


class Site:
    """A test sets who is logged in, what the proxy allows and offers, and the page's own script."""

    def __init__(self, formation):
        self.user, self.allow, self.tools, self.script, self.body = "ann", list(OPTIONAL), [], "", ELEMENT
        proxy = Proxy(
            formation, actor_id=lambda _: self.user, allow=self.allow, client_tools=lambda _: self.tools
        )
        self.open_requests = 0
        self._app = Starlette(
            routes=[
                Route("/", lambda _: HTMLResponse(PAGE + self.body, headers=POLICY)),
                Route("/page.js", lambda _: Response(self.script, media_type="text/javascript")),
                Route("/feed/{key}", proxy),
            ]
        )

    async def __call__(self, scope, receive, send):
        self.open_requests += scope["type"] == "http"
        try:
            await self._app(scope, receive, send)
        finally:
            self.open_requests -= scope["type"] == "http"


@pytest.fixture(scope="module")
def browser():
    with launched_chromium(caching_pages=True) as browser:
        yield browser


@pytest.fixture
def site(stack, connector):
    update(connector, capabilities=Capability.values, commands_enabled=True, stream_code=True)
    site = Site(Formation(stack.web.url, str(connector.id), connector.secret))
    with hosted(site) as site.url:
        yield site


@pytest.fixture
def visit(browser, site):
    """The test fails if a page throws, breaks the policy, or asks for anything outside `site` and `also`."""
    faults = []

    def open_page(also=(), **device):
        context = contexts.enter_context(browser.new_context(base_url=site.url, **device))
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
        )
        context.on("request", lambda sent: sent.url.startswith((site.url, *also)) or faults.append(sent.url))
        page = context.new_page()
        page.goto("/")
        return page

    with ExitStack() as contexts:
        yield open_page
    assert faults == []


def intercept(page, operation, handle):
    """Until `page.unroute_all()`."""
    asks = f'"operation":"{operation}"'
    page.route(
        "**/feed/*",
        lambda route: handle(route) if asks in (route.request.post_data or "") else route.fallback(),
    )
