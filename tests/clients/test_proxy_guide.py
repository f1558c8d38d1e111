"""The samples of docs/proxies.md, run as they stand, each with one visit in Chromium."""

import os
import runpy
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from apps.connectors.capabilities import Capability
from apps.devstack.services import free_port, is_listening
from tests.clients.guides import settings_for, snippets
from tests.clients.hosting import hosted
from tests.clients.node import CLIENTS, JS, ROOT
from tests.support.browser import browser  # noqa: F401
from tests.support.cast import update
from tests.support.feed import http
from tests.support.forking import Forked
from tests.support.waiting import PATIENCE, eventually

SAMPLES = snippets([ROOT / "docs/proxies.md"])
# What the samples leave to the app.
DJANGO_SETTINGS = """
from types import SimpleNamespace

SECRET_KEY, ALLOWED_HOSTS, ROOT_URLCONF = "test", ["127.0.0.1"], "django_urls"
MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware", "site_settings.login"]

def login(view):
    def logged_in(request):
        pk = request.COOKIES.get("user")
        request.user = SimpleNamespace(pk=pk, is_authenticated=bool(pk), get_username=lambda: "reader")
        return view(request)
    return logged_in
"""
LOGIN = """export function login(req, res, next) {
  if (req.get("cookie")?.includes("user=1")) req.user = { id: 1 };
  next();
}"""


@contextmanager
def listening(process, port):
    try:
        eventually(lambda: process.poll() is not None or is_listening(port))
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def django_app(request, env):
    folder, port = request.getfixturevalue("tmp_path"), free_port()
    (folder / "django_urls.py").write_text(SAMPLES["django_urls.py"])
    (folder / "site_settings.py").write_text(DJANGO_SETTINGS)
    env |= {"PYTHONPATH": f"{folder}:{CLIENTS / 'python/src'}", "DJANGO_SETTINGS_MODULE": "site_settings"}
    arguments = ["--factory", "django.core.asgi:get_asgi_application", "--port", str(port)]
    return listening(Forked(arguments, env=os.environ | env, log=folder / "log", module="uvicorn"), port)


def fastapi_app(request, env):
    (file := request.getfixturevalue("tmp_path") / "fastapi_app.py").write_text(SAMPLES["fastapi_app.py"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", os.environ | env)
        patch.setitem(
            sys.modules, "accounts", SimpleNamespace(user_id=lambda asked: asked.cookies.get("user"))
        )
        app = runpy.run_path(file)["app"]
    return hosted(app)


def express_app(request, env):
    project, port = request.getfixturevalue("project"), free_port()
    (project / "node_modules/express").symlink_to(request.getfixturevalue("node_modules") / "express")
    (project / "express-app.mjs").write_text(SAMPLES["express-app.mjs"])
    (project / "accounts.mjs").write_text(LOGIN)
    node = subprocess.Popen(
        ["node", "express-app.mjs"], cwd=project, env=os.environ | env | {"PORT": str(port)}
    )
    return listening(node, port)


def test_each_sample_is_at_most_15_lines():
    assert list(SAMPLES) == ["django_urls.py", "fastapi_app.py", "express-app.mjs"]
    assert snippets()["django_urls.py"] == SAMPLES["django_urls.py"], "The README has a copy."
    for code in SAMPLES.values():
        _, *lines = filter(None, code.splitlines())  # The first names the file.
        assert len(lines) <= 15 and max(map(len, lines)) <= 110


@pytest.mark.parametrize("app", [django_app, fastapi_app, express_app])
def test_a_logged_in_user_has_a_chat(app, request, stack, connector, provider, browser):  # noqa: F811
    update(connector, capabilities=Capability.values, commands_enabled=True)
    provider.script("It ships", " **today**.")
    faults = []
    with (
        app(request, settings_for(stack.web.url, connector)) as url,
        browser.new_context() as context,
    ):
        assert http.get(f"{url}/feed/main?session").status_code == 401
        module = http.get(f"{url}/feed/main?element")
        assert module.content == (JS / "dist/element.js").read_bytes()
        for tag, status in (f"W/{module.headers['ETag']}", 304), ('"older"', 200):
            assert http.get(f"{url}/feed/main?element", headers={"If-None-Match": tag}).status_code == status

        context.add_cookies([{"name": "user", "value": "1", "url": url}])
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda error: faults.append(error.error))
        page = context.new_page()
        page.goto(f"{url}/chat")
        page.get_by_role("textbox", name="Message").fill("Where is my order?")
        page.get_by_role("button", name="Send", exact=True).click()
        expect(page.get_by_role("log").locator("strong")).to_have_text("today")
    assert faults == []
    assert connector.conversations.get().key == "1:main"
