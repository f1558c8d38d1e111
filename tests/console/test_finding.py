"""What the lists show and find, and what the pages say about it."""

import html
import re
from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from apps.runtime import check_model
from apps.runtime.actions import cancel_run
from formation.admin.display import url_of
from tests.console.operators import NOWHERE, client_of, furnish, notices, submit
from tests.support.cast import unique, update
from tests.support.provider import Gate, HttpError


@pytest.fixture
def rows(agent, operator):
    return furnish(agent, operator, unique("words"))


def found(client, url, **query):
    return list(client.get(url, query or None).context["cl"].result_list)


def link_to(path, response):
    return html.unescape(re.search(rf'href="({path}[^"]*)"', response.text)[1])


def test_a_figure_on_the_overview_opens_the_runs_that_it_counted(console, agent, operator, rows):
    old = furnish(agent, operator, "old").run
    update(old, status="failed", created_at=timezone.now() - timedelta(days=7))
    update(rows.run, status="failed")
    update(rows.attempt, input_tokens=1200)
    failures = link_to(r'/admin/conversations/run/\?agent[^"]*failed', console.get("/admin/charts/"))
    assert found(console, failures) == [rows.run]
    assert ">1,200 in<" in console.get(failures).text and ">1,200 in<" in console.get(url_of(rows.run)).text
    day = old.created_at.date()
    assert found(console, "/admin/conversations/run/", **{"from": day, "to": day}) == [old]
    assert found(console, "/admin/conversations/run/", to="soon") == []


def test_a_delivery_that_is_still_retried_counts_as_failed(console, rows):
    update(rows.delivery, status="pending", error="HTTP 500", due_at=timezone.now() + timedelta(days=1))
    failing = link_to(r"/admin/delivery/delivery/\?", console.get("/admin/"))
    assert found(console, failing) == [rows.delivery]
    listed = console.get(failing).text
    assert url_of(rows.connector) in listed and url_of(rows.conversation) in listed and "will retry" in listed
    update(rows.delivery, status="delivered", error="")
    assert not console.get("/admin/").context["problems"]


def test_ids_are_found_as_the_pages_write_them(console, root_console, rows):
    for term in (str(rows.run), f" {str(rows.run.pk)[:8].upper()} ", f"conversation {rows.conversation.pk}."):
        for row in (rows.run, rows.conversation, rows.approval, rows.delivery):
            assert found(console, url_of(row).rsplit("/", 3)[0] + "/", q=term) == [row], term
    assert found(console, "/admin/conversations/run/", q=str(rows.delivery)) == [rows.run]

    console.post(url_of(rows.conversation, "revoke"))
    log = root_console.get("/admin/admin/logentry/", {"q": rows.conversation.pk})
    (entry,) = log.context["cl"].result_list
    assert found(console, link_to(r"/admin/conversations/conversation/\?", log)) == [rows.conversation]
    assert root_console.get(url_of(entry)).headers["Location"] == url_of(rows.connector)
    console.post(url_of(rows.connector, "remove"))
    assert "no longer exists" in notices(root_console.get(url_of(entry), follow=True))[0]


def test_a_revoked_conversation_says_so_before_and_after_a_button_is_pressed(console, rows):
    update(rows.delivery, status="delivered", message=rows.run.messages.get(kind="reply"))
    buttons = (url_of(rows.delivery, "again"), url_of(rows.approval, "approve"))
    assert all(url in console.get(url_of(rows.run)).text for url in buttons)
    update(rows.conversation, revoked=True)
    for page in (console.get(url_of(rows.run)).text, console.get("/admin/").text):
        assert "is revoked" in page and not any(url in page for url in buttons)
    for url in buttons:
        assert "is revoked" in notices(console.post(url, follow=True))[0]
    assert (rows.run.deliveries.get().status, rows.run.inputs.get().status) == ("delivered", "pending")


def test_an_approval_names_who_asked_and_is_cancelled_with_its_run(console, rows):
    update(rows.run.question, actor_id="ada", text="Refund order 7")
    for page in ("/admin/", "/admin/runtime/approval/"):
        assert re.search(r">ada<.*Refund order 7", console.get(page).text)
    update(rows.run, status="waiting_input")
    cancel_run(rows.run)
    assert ">Cancelled</span>" in console.get("/admin/runtime/approval/").text
    assert "Expired" not in console.get(url_of(rows.run)).text


def test_an_agent_gets_no_second_source_or_connection_of_one_name(console, source, connector):
    for row, add in (
        (source, "/admin/tools/toolsource/add/"),
        (connector, "/admin/connectors/connector/add/"),
    ):
        assert "already has a" in submit(console, add, name=row.name, url=NOWHERE).text


def test_pages_say_whether_a_key_is_stored_and_why_answers_are_whole(root_console, agent):
    assert "Stored. Type" in root_console.get(url_of(agent.model)).text
    changed = submit(root_console, url_of(agent.model), drop_api_key="on", always_buffer="on").text
    assert "Nothing is stored" in changed and "Forget the stored key" not in changed
    assert "has “Always buffer” on" in root_console.get(url_of(agent)).text


def test_a_failed_test_of_a_model_is_brief_and_names_its_own_limit(
    root_console, agent, provider, monkeypatch
):
    def finding():
        return notices(root_console.post(url_of(agent.model, "trial"), follow=True))[0]

    provider.script(HttpError(404, "<!DOCTYPE html><html>" + "<p>Lost</p>" * 500))
    assert "a web page, so “Base URL”" in finding()
    monkeypatch.setattr(check_model, "REQUEST_SECONDS", 0.05)
    provider.script(Gate())
    assert re.search(r"within 0.05 s.* 600 s \(“Total timeout seconds”\)", finding())


def test_the_first_steps_include_the_test_and_the_switch(console, connector):
    steps = console.get("/admin/").text
    assert "“Test model”" in steps and url_of(connector, "switch") in steps


def test_the_api_reference_leads_back(console):
    assert link_to("/admin/", console.get(link_to("/api/", console.get("/admin/")))) == "/admin/"


@pytest.mark.parametrize(
    ("actor_id", "typed"), [(" ada", " ada"), ("ada ", "ada"), ("ada\u2003", "ada\u2003"), (" ", "␣")]
)
def test_an_actor_with_a_space_at_the_edge_of_their_id_is_found(console, agent, operator, actor_id, typed):
    rows = furnish(agent, operator, actor_id)
    assert found(console, "/admin/conversations/run/", q=typed) == [rows.run]
    listed = console.get("/admin/conversations/conversation/", {"q": typed})
    assert list(listed.context["cl"].result_list) == [rows.conversation] and "␣" in listed.text
    console.post(link_to(r"/admin/actors/[^/]*/erase/", listed))
    assert not rows.connector.conversations.exists()


def test_revoking_names_the_token(console, root_console, operator, rows):
    for page in (
        console.get(url_of(rows.apitoken, "revoke")),
        root_console.get(url_of(operator, "revoke_tokens")),
    ):
        assert (
            f"“{rows.apitoken.name} ({rows.apitoken.prefix}…)”" in page.text
            and operator.username in page.text
        )


def test_a_missing_page_looks_the_same_under_debug(operator, settings):
    settings.DEBUG = True
    console = client_of(operator)
    for url in ("/nowhere", "/admin/nowhere/", f"/admin/conversations/run/{uuid4()}/change/"):
        page = console.get(url)
        assert page.status_code == 404 and "Go to the overview" in page.text
    assert console.get("/admin").status_code == 301
    assert console.get("/api/nowhere").json()["error"]
