"""What support staff may reach. It walks every route, so that a new one is closed until it is listed here."""

import json
import re

import pytest
from django.contrib.admin.models import LogEntry
from django.test import Client
from django.urls import URLResolver

from apps.agents.models import ApiToken
from apps.console import api_urls
from apps.runtime.models import Attempt, Turn
from formation.admin.display import url_of
from tests.console.operators import client_of, furnish, make_operator, make_support, notices, submit
from tests.console.test_access import addresses
from tests.support.api import Operator
from tests.support.cast import make_agent, unique, update

OPEN_IN_ADMIN = {
    *("", "password_change/", "password_change/done/", "inbox/", "inbox/count/"),
    *(f"conversations/conversation/{view}" for view in ("", "ID/change/", "ID/standing/", "ID/file/")),
    *(f"conversations/conversation/ID/{view}/" for view in ("take-over", "hand-back", "reply")),
    *(f"conversations/run/{view}" for view in ("", "ID/change/", "ID/standing/")),
    *(f"runtime/approval/{view}" for view in ("", "ID/change/", "ID/approve/", "ID/deny/")),
}
OPEN_IN_API = {
    *("GET conversations", "GET conversations/ID", "PATCH conversations/ID"),
    *("GET conversations/ID/messages", "POST conversations/ID/messages"),
    *("GET runs", "GET runs/ID", "POST runs/ID/approvals/ID"),
}
ID = re.compile("[0-9a-f-]{36}")


def api_requests(rows, patterns=api_urls.urlpatterns, prefix="/"):
    by_route = {"connectors": rows.connector, "tool-sources": rows.toolsource}
    by_route |= {"conversations": rows.conversation, "runs": rows.run, "approvals": rows.approval}
    names = {"agents": rows.agent.slug, "models": rows.agent.model.name, "revisions": 1}
    names |= {route: row.pk for route, row in by_route.items()}
    for pattern in patterns:
        route = prefix + str(pattern.pattern).strip("^$")
        if isinstance(pattern, URLResolver):
            yield from api_requests(rows, pattern.url_patterns, route)
        elif pattern.name not in (None, "api-schema", "api-docs"):
            url = re.sub(r"([\w-]+)/\(\?P<[^)]+\)", lambda found: f"{found[1]}/{names[found[1]]}", route)
            yield from ((method.upper(), url) for method in pattern.callback.actions.keys() - {"head"})


@pytest.mark.parametrize("operates_another", [False, True])
def test_support_staff_reach_what_is_listed_and_see_no_settings(agent, operator, provider, operates_another):
    setting = unique("setting")
    rows = furnish(agent, operator, "words")
    update(agent, instructions=setting, hand_over_when=setting)
    update(agent.model, name=setting, model=setting)
    update(rows.connector, webhook_url=f"http://127.0.0.1:9/{setting}")
    update(rows.toolsource, name=setting)
    Turn.objects.filter(run=rows.run).update(instructions=setting, source_errors={setting: setting})
    Attempt.objects.filter(run=rows.run).update(model=setting, error_detail=setting, response=[setting])
    user = make_support(agent, *[make_agent(provider)] * operates_another)
    admin, logged = client_of(user), LogEntry.objects.count()
    api = Client(headers={"Authorization": f"Bearer {ApiToken.objects.issue(user)}"})
    refusals = (403, 404) if operates_another else (403,)
    links = set()

    for url, names_a_row in addresses(rows):
        is_open = ID.sub("ID", url).removeprefix("/admin/") in OPEN_IN_ADMIN
        if is_open:
            response = admin.get(url, follow=True)
            assert response.status_code in ((404,) if "/file/" in url else (200, 405)), url
            assert setting not in response.text, url
            links |= set(re.findall(r'(?:href|action|data-load)="/admin/([^"?#]*)', response.text))
        elif names_a_row or not operates_another:
            # The playground's proxy and the export take only some methods.
            statuses = {admin.get(url).status_code, admin.post(url).status_code} - {405}
            assert statuses and statuses <= {*refusals}, url
    assert operates_another or {ID.sub("ID", link) for link in links} <= {*OPEN_IN_ADMIN, "logout/"}

    reached = set()
    for method, url in api_requests(rows):
        if url == "/api/agents" and operates_another:
            continue
        response = api.generic(method, url, "{}")
        assert setting not in response.text, url
        if response.status_code not in refusals:
            assert response.status_code in (200, 400), url
            reached.add(f"{method} {ID.sub('ID', url).split('/', 4)[-1]}")
    assert reached == OPEN_IN_API
    conversation = f"/api/agents/{agent.slug}/conversations/{rows.conversation.pk}"
    assert api.patch(conversation, json.dumps({"revoked": True})).status_code == 403
    assert LogEntry.objects.count() == logged

    assert "its run has ended" in notices(admin.post(url_of(rows.approval, "deny"), follow=True))[0]
    stranger = client_of(make_support(make_agent(provider)))
    assert stranger.get(url_of(rows.conversation)).status_code == 404
    assert stranger.get("/admin/").headers["Location"] == "/admin/inbox/"


def test_only_a_superuser_chooses_the_support_staff(agent, root_console):
    root, operator, helper = Operator(is_superuser=True), Operator(agent), make_operator()
    url, wanted = f"/api/agents/{agent.slug}", {"support": [helper.username], "hand_over_when": "Asked."}
    assert operator.send("PATCH", url, wanted).status_code == 403
    assert root.ok("PATCH", url, wanted).items() >= wanted.items()
    assert operator.ok("PATCH", url, operator.ok("GET", url)).items() >= wanted.items()
    submit(root_console, url_of(agent), support=None, hand_over_when="Angry.")
    assert operator.ok("GET", url).items() >= {"support": [], "hand_over_when": "Angry."}.items()


def test_leaving_the_last_support_list_gives_no_new_rights(agent):
    user = make_support(agent)
    agent.support.clear()
    assert client_of(user).get("/admin/agents/agent/add/").status_code == 403
    agent.operators.add(user)
    assert client_of(user).get("/admin/agents/agent/add/").status_code == 200
