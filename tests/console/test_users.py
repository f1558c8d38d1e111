from django.test import Client

from apps.agents.models import Agent, ApiToken
from apps.agents.support import only_supports
from formation.admin.display import url_of
from tests.console.operators import client_of, history_of, make_operator, open_form, submit
from tests.support.cast import unique


def api_of(user):
    return Client(headers={"Authorization": f"Bearer {ApiToken.objects.issue(user)}"})


def test_someone_who_may_not_log_in_is_api_only_until_their_tokens_are_revoked(root_console, operator):
    api = api_of(operator)

    def listed():
        return root_console.get("/admin/auth/user/", {"q": operator.username}).text

    assert url_of(operator, "revoke_tokens") in submit(root_console, url_of(operator), is_staff=None).text
    assert api.get("/api/agents").status_code == 200 and "API only" in listed()
    root_console.post(url_of(operator, "revoke_tokens"))
    assert api.get("/api/agents").status_code == 401 and "No access" in listed()


def test_sessions_and_tokens_stay_ended_when_a_user_is_active_again(root_console, operator):
    console, api, bystander = client_of(operator), api_of(operator), client_of(make_operator())
    submit(root_console, url_of(operator), is_active=None)
    submit(root_console, url_of(operator), is_active="on")
    assert (console.get("/admin/").status_code, api.get("/api/agents").status_code) == (302, 401)
    assert bystander.get("/admin/").status_code == 200


def test_a_superuser_who_adds_an_agent_is_not_made_its_operator(root_console, agent):
    slug = unique("agent")
    submit(root_console, "/admin/agents/agent/add/", name="New", slug=slug, model=agent.model_id)
    assert not Agent.objects.get(slug=slug).operators.exists()


def test_a_user_is_given_agents_on_their_own_page(root_console, agent):
    name, password = unique("user"), unique("password")
    submit(
        root_console,
        "/admin/auth/user/add/",
        username=name,
        password1=password,
        password2=password,
        supported_agents=agent.pk,
    )
    user = agent.support.get(username=name)
    assert only_supports(user)
    rename = open_form(root_console, url_of(user))
    submit(root_console, url_of(user), supported_agents=None, agents=agent.pk)
    rename(first_name="Ada")
    assert (list(agent.operators.all()), list(agent.support.all())) == ([user], [])
    assert [change for _, change in history_of(root_console, agent)] == [
        f"Added {name} to its support.",
        f"Added {name} to its operators.",
        f"Removed {name} from its support.",
    ]
