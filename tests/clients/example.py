"""The example app as its `run` command starts it, and what a user does on its pages."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from apps.agents.models import Agent
from apps.devstack.services import free_port
from tests.clients.guides import EXAMPLE, PASSWORD, serving
from tests.support.api import Operator
from tests.support.browser import launched_chromium
from tests.support.cast import unique
from tests.support.chatting import box, button
from tests.support.waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


def join_stack(folder, stack):
    """What `dev` leaves for other programs, and the variable that leads them to it."""
    dev = {"url": stack.web.url, "api_token": Operator(is_superuser=True).token}
    (folder / "dev.json").write_text(json.dumps(dev))
    return {"FORMATION_DATA_DIR": str(folder)}


class Example(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.log, self.port, self.env = folder, folder / "example.log", free_port(), None

    def start(self):
        with self.log.open("ab") as output:
            command = [EXAMPLE / "run", str(self.port)]
            process = subprocess.Popen(command, env=self.env, stdout=output, stderr=output)
        self.url = self.enter_context(serving(process, self.port, self.log))

    def use(self, stack, model):
        if not self.env:
            chosen = {"PYTHON": sys.executable, "EXAMPLE_MODEL": model.name}
            self.env = os.environ | join_stack(self.folder, stack) | chosen
            self.start()
        self.env["EXAMPLE_MODEL"] = model.name
        Agent.objects.filter(slug="example").update(model=model)


@pytest.fixture(scope="module")
def running_example(tmp_path_factory):
    # One database for the session, as Formation has, or a new user would get an earlier one's id and chats.
    (folder := tmp_path_factory.getbasetemp() / "example").mkdir(exist_ok=True)
    with Example(folder) as example:
        yield example


@pytest.fixture
def example(running_example, stack, agent):
    running_example.use(stack, agent.model)
    yield running_example
    assert "Traceback" not in running_example.log.read_text()


@pytest.fixture(scope="module")
def caching_browser():
    with launched_chromium(caching_pages=True) as browser:
        yield browser


@pytest.fixture
def visit(caching_browser, example):
    """Opens the sign-up page in a browser of its own. A page that throws or asks another host fails the test."""
    faults = []

    def open_page():
        context = contexts.enter_context(caching_browser.new_context(base_url=example.url))
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda sent: sent.url.startswith(example.url) or faults.append(sent.url))
        tab = context.new_page()
        tab.goto("/sign-up")
        return tab

    with ExitStack() as contexts:
        yield open_page
    assert faults == []


def fill_sign_up(tab, name, password=PASSWORD):
    for field, value in {"username": name, "password1": password, "password2": password}.items():
        tab.fill(f"[name={field}]", value)


def signed_up(tab, name=None):
    fill_sign_up(tab, name or unique("reader"))
    button(tab, "Sign up").click()
    expect(box(tab)).to_be_visible()
    return tab
