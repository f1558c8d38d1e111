import os
import sys

import pytest
from playwright.sync_api import expect

from apps.devstack.services import free_port
from tests.clients.guides import EXAMPLE, PASSWORD, serving, write_dev_json
from tests.support.browser import browser
from tests.support.cast import update
from tests.support.provider import Finish, Gate

__all__ = ["browser"]


@pytest.fixture
def example(stack, connector, tmp_path):
    update(connector, commands_enabled=True)
    env = os.environ | write_dev_json(tmp_path, stack.web.url, connector) | {"PYTHON": sys.executable}
    port = free_port()
    return lambda: serving([EXAMPLE / "run"], port, env, tmp_path / "example.log")


def sign_up(browser, url, name):
    tab = browser.new_context().new_page()
    tab.goto(url)
    tab.get_by_role("link", name="Sign up").click()
    for field, value in {"username": name, "password1": PASSWORD, "password2": PASSWORD}.items():
        tab.fill(f"[name={field}]", value)
    tab.get_by_role("button", name="Sign up").click()
    tab.wait_for_url("**/chat/first")
    return tab


def send(tab, text):
    tab.get_by_label("Message").fill(text)
    tab.get_by_label("Message").press("Enter")


def all_show(tabs, *texts):
    for tab in tabs:
        expect(tab.get_by_role("log").locator("li")).to_have_text(list(texts))


def test_two_tabs_show_one_answer_across_a_reload_and_restarts(stack, example, browser, provider):
    question, first, second, third = "<b>Tea?</b>", Gate(), Gate(), Gate()
    provider.script("One", first, " two", second, " three", third, " <img src=x> four.")
    provider.script("Half", Gate())
    provider.script("Long", Finish("length"))
    with example() as url:
        tab = sign_up(browser, url, "reader")
        tabs = [tab, other := tab.context.new_page()]
        other.goto(tab.url)
        send(tab, question)
        all_show(tabs, question, "One")
        tab.reload()
        first.open()
        all_show(tabs, question, "One two")

        stack.web.kill()
        expect(other.get_by_role("status")).to_have_text("Reconnecting…")
        second.open()
        stack.web.start()
        all_show(tabs, question, "One two three")

    third.open()
    with example():
        history = question, "One two three <img src=x> four."
        all_show(tabs, *history)

        send(tab, "More?")
        all_show(tabs, *history, "More?", "Half")
        other.get_by_role("button", name="Stop").click()
        expect(tab.locator("[data-note=Stopped]")).to_have_text("Half")
        send(other, "Again?")
        expect(tab.locator("[data-note='Failed: truncated']")).to_have_text("Long")

        stranger = sign_up(browser, url, "stranger")
        provider.script("Hello.")
        send(stranger, "Mine?")
        all_show([stranger], "Mine?", "Hello.")
    assert len(provider.requests) == 4
