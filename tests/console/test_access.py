"""Walks every route that the admin has, so that a new one is covered without being listed here."""

import re
from itertools import product

import pytest
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test import Client, RequestFactory
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver
from django.views.defaults import server_error

from apps.connectors.models import Connector
from apps.tools.models import ToolSource
from formation.admin.display import url_of
from tests.console.operators import NOWHERE, client_of, furnish, make_operator
from tests.support.cast import make_agent, unique, update
from tests.support.scratch import scratch_database

PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")


def routes(patterns=None, prefix="/admin/"):
    for pattern in admin.site.get_urls() if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        elif pattern.name and pattern.name not in ("app_list", "login", "logout"):
            yield prefix + str(pattern.pattern)


def addresses(rows):
    """Each route's URL for these rows, and whether it names one of them."""
    for route in routes():

        def value(match, route=route):
            known = {"connector_id": rows.connector.pk, "chat": "chat"}
            return str(known.get(match[1]) or getattr(rows, route.split("/")[3]).pk)

        yield PARAMETER.sub(value, route), bool(PARAMETER.search(route))


def lists():
    return [f"/admin/{model._meta.app_label}/{model._meta.model_name}/" for model in admin.site._registry]


@pytest.fixture
def own_database(database):
    """A superuser's lists would otherwise be full of other tests' rows."""
    with scratch_database(database):
        yield


@pytest.fixture
def secret_word(agent):
    word = unique("theirs")
    update(agent, name=word, instructions=word)
    return word


@pytest.fixture
def rows(agent, operator, secret_word):
    return furnish(agent, operator, secret_word)


def test_another_agents_operator_gets_nothing_from_any_route(rows, secret_word, provider):
    own_agent = make_agent(provider)
    outsider = make_operator(own_agent)
    furnish(own_agent, outsider, "mine")
    client = client_of(outsider)
    logged = LogEntry.objects.count()
    queries = [
        {},
        {"agent": rows.agent.pk},
        {"connection": rows.connector.pk, "attempt": rows.attempt.pk},
        {"q": rows.run.pk},
        {"q": rows.conversation.pk},
    ]
    form = {
        "agent": rows.agent.pk,
        "name": "taken",
        "url": NOWHERE,
        "disclosure": "everyone",
        "streaming_enabled": "off",
    }

    walked = list(addresses(rows))
    assert len(walked) > 70
    for url, names_a_row in walked:
        responses = [client.get(url, query) for query in (queries[:1] if names_a_row else queries)]
        if "apitoken/add" not in url:
            responses.append(client.post(url, form))
        for response in responses:
            assert response.status_code < 500, url
            assert secret_word not in response.text, url
            assert not names_a_row or response.status_code in (403, 404, 405), url

    for url in lists():
        response = client.get(url, {"q": secret_word})
        assert response.status_code == 403 or all(
            secret_word not in str(vars(row)) for row in response.context["cl"].result_list
        )
    assert client.get("/admin/conversations/run/", {"question__text__startswith": "t"}).status_code == 400
    assert client.get(url_of(own_agent.runs.get(), "request_body"), queries[2]).status_code == 404
    assert LogEntry.objects.count() == logged
    assert list(Connector.objects.filter(agent=rows.agent, streaming_enabled=True)) == [rows.connector]
    assert list(ToolSource.objects.filter(agent=rows.agent)) == [rows.toolsource]


def test_selects_offer_only_the_operators_agents_and_do_not_grow_with_conversations(rows, operator, provider):
    client = client_of(operator)
    forms = [url for url, _ in addresses(rows) if url.endswith(("/add/", "/change/"))]

    def options():
        pages = [*lists(), *forms, "/admin/", "/admin/playground/"]
        return {url: re.findall(r'<option value="([^"]+)"', client.get(url).text) for url in pages}

    before = options()
    assert str(rows.agent.pk) in before["/admin/conversations/run/"]
    assert before["/admin/playground/"] == [str(rows.connector.pk)]
    rows.connector.conversations.create(key="another", audience="private", actor_id="another")
    stranger = make_agent(provider)
    furnish(stranger, make_operator(stranger), "theirs")
    after = options()
    # Models belong to no agent, and any operator may choose one.
    for url in ("/admin/agents/agent/add/", url_of(rows.agent)):
        for _ in ("model", "fallback_model"):
            after[url].remove(str(stranger.model_id))
    assert after == before
    assert client.get("/admin/autocomplete/").status_code == 404
    assert not [page for page in admin.site._registry.values() if page.actions is not None]


def test_every_route_needs_a_login_that_is_staff(rows, operator):
    former_operator = client_of(operator)
    update(operator, is_staff=False)
    for url, _ in addresses(rows):
        for client in (Client(), former_operator):
            assert client.get(url).headers["Location"].startswith("/admin/login/"), url


@pytest.mark.usefixtures("own_database")
def test_every_page_shows_markup_as_text_and_no_get_changes_anything(agent):
    markup = '"><script id=injected>'
    root = make_operator(agent, is_superuser=True, username=markup + unique(""))
    update(agent, name=markup, instructions=markup)
    rows = furnish(agent, root, markup)
    client, logged, shown = client_of(root), LogEntry.objects.count(), 0
    for url, _ in addresses(rows):
        response = client.get(url, {"attempt": rows.attempt.pk} if "request-body" in url else {})
        assert response.status_code < 500, url
        assert "<script id=injected" not in response.text, url
        shown += "&lt;script id" in response.text
    assert shown > 40
    assert LogEntry.objects.count() == logged


@pytest.mark.parametrize("page", ["agents/languagemodel", "auth/user", "admin/logentry"])
def test_only_superusers_manage_models_and_users(console, root_console, page):
    assert console.get(f"/admin/{page}/").status_code == 403
    assert console.get(f"/admin/{page}/add/").status_code == 403
    assert f"/admin/{page}/" not in console.get("/admin/").text
    assert root_console.get(f"/admin/{page}/").status_code == 200


@pytest.mark.usefixtures("own_database")
def test_lists_make_the_same_number_of_queries_however_long_they_are(rows, operator, provider, root_console):
    client = client_of(operator)

    def counts():
        for url in [*lists(), "/admin/", "/admin/charts/", url_of(rows.agent)]:
            for each in (client, root_console):
                with CaptureQueriesContext(connection) as queries:
                    each.get(url)
                yield url, len(queries)

    before = list(counts())
    for agent in (rows.agent, make_agent(provider), make_agent(provider)):
        agent.operators.add(operator)
        furnish(agent, make_operator(agent), "more")
    assert list(counts()) == before


def test_a_mangled_address_is_no_server_error(rows, console):
    paging = ["p=0", "p=x", f"p={'9' * 30}", "o=99", "all="]
    filters = ["q=%00", "agent=x", "status=%00", "days=x", "model=x"]
    others = ["/admin/", "/admin/charts/", "/admin/playground/", "/admin/agents/agent/add/"]
    for url, query in [*product(lists(), paging + filters), *product(others, filters)]:
        assert console.get(f"{url}?{query}").status_code < 500, (url, query)


def test_a_bad_request_and_a_server_error_have_pages_that_say_what_to_do(console):
    for refused in (
        console.get("/admin/connectors/connector/add/?kind=x"),
        console.get("/admin/", headers={"host": "not a host"}),
    ):
        assert refused.status_code == 400 and "ALLOWED_HOSTS" in refused.text
    assert "Postgres" in server_error(RequestFactory().get("/admin/")).text


def test_a_button_pressed_after_the_login_has_ended_leads_back_to_its_page(rows, console):
    page = url_of(rows.run)
    browser = {"Accept": "text/html", "Referer": f"http://testserver{page}"}
    for button in (url_of(rows.approval, "deny"), url_of(rows.delivery, "again"), url_of(rows.run, "cancel")):
        login = Client().post(button, headers=browser).headers["Location"]
        assert login == f"/admin/login/?next={page}"
    # Another tab has logged in meanwhile.
    assert console.get(login).headers["Location"] == page
    assert console.get("/admin/login/?next=//elsewhere.invalid/admin/").headers["Location"] == "/admin/"
