"""Turns the guides' code into a project outside the checkout. Each block's first line names its file."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import httpx2

from apps.devstack.services import free_port
from tests.clients.node import CLIENTS, JS, ROOT, run
from tests.support.feed import http
from tests.support.forking import Forked, run_forked
from tests.support.waiting import PATIENCE, eventually

GUIDES = [ROOT / name for name in ("README.md", "docs/clients.md", "docs/ai-sdk.md", "docs/ag-ui.md")]
EXAMPLE = ROOT / "examples" / "django_chat"
PASSWORD = "a long test password"

# The guide's own, for pages whose name is `tools`.
[PAGE_TOOLS] = re.findall(r'^```json\n(\[\n  { "name".*?)^```', GUIDES[1].read_text(), re.M | re.S)

# What the guides leave to the app.
APP_FILES = {
    "package.json": "{}",
    "login.mjs": 'export const currentUser = (request) => request.headers.has("cookie") && { id: 1, plan: "pro" };',
    "guide_settings.py": "from chat_settings import *\nROOT_URLCONF = 'guide_urls'",
    "guide_urls.py": Path(__file__).with_name("guide_urls.py").read_text(),
}


def snippets(guides=GUIDES):
    block = re.compile(r"^```(?:python|js)\n(.*?)^```", re.M | re.S)
    blocks = [code for guide in guides for code in block.findall(guide.read_text())]
    return {re.match(r"(?:#|//) (\S+)\n", code)[1]: code for code in blocks}


def make_project(folder):
    for name, code in (snippets() | APP_FILES).items():
        (folder / name).write_text(code)
    run("npm", "install", "--install-links", "--offline", "--no-audit", JS, cwd=folder)
    return folder


def settings_for(url, connector):
    return {
        "FORMATION_URL": url,
        "FORMATION_INSTALL_ID": str(connector.id),
        "FORMATION_SECRET": connector.secret,
    }


def write_dev_json(folder, url, connector):
    dev = {"url": url, "install_id": str(connector.id), "install_secret": connector.secret}
    (folder / "dev.json").write_text(json.dumps(dev, indent=2))
    return {"FORMATION_DATA_DIR": str(folder)}


def answers(url):
    try:
        return http.get(f"{url}/login").is_success
    except httpx2.TransportError:
        return False


@contextmanager
def serving(process, port, log):
    url = f"http://127.0.0.1:{port}"
    try:
        eventually(lambda: process.poll() is not None or answers(url))
        assert process.poll() is None, log.read_text()
        yield url
    finally:
        process.kill()
        process.wait()


@contextmanager
def guide_site(project, env, log):
    """The guides' Django routes under ASGI, behind the example's login."""
    env = env | {
        "PYTHONPATH": f"{project}:{EXAMPLE}:{CLIENTS / 'python/src'}",
        "DJANGO_SETTINGS_MODULE": "guide_settings",
        "EXAMPLE_DATABASE": str(project / "site.sqlite3"),
        "EXAMPLE_SECRET_KEY": "test",
        "FORMATION_TOOLS_TOKEN": "test",
        "PAGE_TOOLS": PAGE_TOOLS,
    }
    migrated = run_forked("migrate", env=env, module="django")
    assert migrated.returncode == 0, migrated.stderr
    port = free_port()
    arguments = ["--factory", "django.core.asgi:get_asgi_application", "--port", str(port)]
    with serving(Forked(arguments, env=env, log=log, module="uvicorn"), port, log) as url:
        yield url


def begin(site_url, url, connector):
    """Points the site at this connection, and gives what a page that is logged in there has."""
    formation = {"url": url, "install_id": str(connector.id), "secret": connector.secret}
    cookies = dict(
        httpx2.get(f"{site_url}/begin", params=formation, timeout=PATIENCE).raise_for_status().cookies
    )
    cookie = "; ".join(f"{name}={value}" for name, value in cookies.items())
    return {"COOKIE": cookie, "CSRF_TOKEN": cookies["example_csrf"]}
