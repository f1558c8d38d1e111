import pytest
from django.test import Client
from django.utils import timezone

from apps.agents.models import Agent, LanguageModel
from apps.runtime.check_model import check_model
from tests.support.api import Operator, code_of, history
from tests.support.cast import unique, update
from tests.support.ledger import make_run
from tests.support.scratch import race, sql


@pytest.fixture
def root(database):
    return Operator(is_superuser=True)


def new_agent(agent, **fields):
    return {"slug": unique("agent"), "name": "Helper", "model": agent.model.name, **fields}


def test_a_pasted_key_and_url_are_trimmed_and_the_key_never_comes_back(root):
    name = unique("gpt-4.1:mini")
    pasted = {"base_url": " http://127.0.0.1:9/v1\r\n", "api_key": "\u00a0sk-first\n"}
    created = root.ok("POST", "/api/models", {"name": name, "api": "responses", "model": "m", **pasted})
    assert created["base_url"] == "http://127.0.0.1:9/v1" and "api_key" not in created
    assert LanguageModel.objects.get(name=name).api_key == "sk-first"

    assert root.ok("PATCH", f"/api/models/{name}", created) == created
    assert LanguageModel.objects.get(name=name).api_key == "sk-first"
    assert root.ok("PATCH", f"/api/models/{name}", {"api_key": "sk-second"}) == created
    model = LanguageModel.objects.get(name=name)
    assert model.api_key == "sk-second"
    assert "sk-second" not in sql("SELECT api_key FROM agents_languagemodel WHERE name = %s", name)[0][0]
    assert history(model) == [(root.user, "Added. (API)"), (root.user, "Replaced API key. (API)")]


def test_a_models_headers_are_encrypted_and_reach_only_the_provider(root, agent, provider):
    model, path = agent.model, f"/api/models/{agent.model.name}"
    assert "headers: " in root.invalid("PATCH", path, {"headers": {"X Gate": "token"}})
    assert "headers" not in root.ok("PATCH", path, {"headers": {"X-Gate": " gate-token\n"}})
    assert "gate-token" not in sql("SELECT headers FROM agents_languagemodel WHERE id = %s", model.id)[0][0]
    assert history(model) == [(root.user, "Replaced headers. (API)")]
    model.refresh_from_db()
    check_model(model)
    assert provider.headers[0]["X-Gate"] == "gate-token"

    root.ok("PATCH", path, {"headers": {}})
    model.refresh_from_db()
    assert model.headers == {}


def test_the_models_own_validators_judge_a_request(root, agent):
    model = f"/api/models/{agent.model.name}"
    assert "Formation sets stream" in root.invalid("PATCH", model, {"parameters": {"stream": False}})
    assert "base_url: " in root.invalid("PATCH", model, {"base_url": "ftp://127.0.0.1"})
    assert "api_key: " in root.invalid("PATCH", model, {"api_key": "sk-\nbroken"})
    for schema in ({"type": "nope"}, {"pattern": "("}, {"pattern": "a{99999999999999999999}"}):
        assert "reply_schema: " in root.invalid(
            "PATCH", f"/api/agents/{agent.slug}", {"reply_schema": schema}
        )


def test_an_operator_who_creates_an_agent_operates_it(agent):
    operator = Operator()
    created = operator.ok("POST", "/api/agents", new_agent(agent, instructions="  Keep my spaces.\n"))
    assert created["operators"] == [operator.user.username]
    assert created["instructions"] == "  Keep my spaces.\n"
    assert operator.ok("GET", "/api/agents")["results"] == [created]
    assert operator.ok("PATCH", f"/api/agents/{created['slug']}", created) == created


def test_only_a_superuser_changes_operators(root, agent):
    operator, path = Operator(agent), f"/api/agents/{agent.slug}"
    for names in ([], [root.user.username], [operator.user.username, "nobody-of-this-name"]):
        assert code_of(operator.send("PATCH", path, {"operators": names})) == (403, "forbidden")
        assert code_of(operator.send("POST", "/api/agents", new_agent(agent, operators=names)))[0] == 403
    assert "operators: " in root.invalid("PATCH", path, {"operators": ["nobody-of-this-name"]})

    root.ok("PATCH", path, {"operators": [], "enabled": False})
    assert code_of(operator.send("GET", path)) == (404, "not_found")
    assert history(agent) == [(root.user, "Turned enabled off. Set operators to nobody. (API)")]


def test_what_is_in_use_is_not_deleted(root, agent, connector):
    run = make_run(connector)
    for path in (f"/api/agents/{agent.slug}", f"/api/models/{agent.model.name}"):
        assert code_of(root.send("DELETE", path)) == (409, "in_use")
    assert history(agent) == []

    root.ok("DELETE", f"/api/agents/{agent.slug}/conversations/{run.conversation_id}")
    for path in (f"/api/agents/{agent.slug}", f"/api/models/{agent.model.name}"):
        root.ok("DELETE", path)
        assert code_of(root.send("GET", path)) == (404, "not_found")


def test_losing_a_race_for_a_slug_reads_like_coming_second(root, agent):
    wanted = new_agent(agent)

    def create():
        return root.invalid("POST", "/api/agents", wanted)

    _, refusal = race(
        lambda: Agent.objects.create(slug=wanted["slug"], name="First", model=agent.model), create
    )
    assert refusal == create() == "slug: agent with this slug already exists."


def test_a_token_works_until_it_is_revoked_or_its_user_is_inactive(database):
    revoked, inactive = Operator(), Operator()
    assert (
        Client().get("/api/agents", headers={"Authorization": f"bearer  {revoked.token} "}).status_code == 200
    )
    revoked.user.api_tokens.update(revoked_at=timezone.now())
    update(inactive.user, is_active=False)
    for header in (
        f"Bearer {revoked.token}",
        f"Bearer {inactive.token}",
        "Bearer",
        "Bearer é",
        "Basic eDp4",
        "",
    ):
        response = Client().get("/api/agents", headers={"Authorization": header})
        assert code_of(response) == (401, "unauthenticated")
        assert response["WWW-Authenticate"] == "Bearer"


def test_an_admin_login_needs_staff_and_a_csrf_token(agent):
    user, path = Operator(agent).user, f"/api/agents/{agent.slug}"
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(user, "django.contrib.auth.backends.ModelBackend")
    assert code_of(browser.get(path)) == (401, "unauthenticated")

    update(user, is_staff=True)
    assert browser.get(path).status_code == 200
    assert code_of(browser.patch(path, {"name": "Forged"}, "application/json")) == (403, "forbidden")
    browser.cookies["csrftoken"] = token = "t" * 32
    assert code_of(browser.post("/api/agents", {"slug": "form"})) == (403, "forbidden")
    edited = browser.patch(path, {"name": "Mine"}, "application/json", headers={"X-CSRFToken": token})
    assert edited.json()["name"] == "Mine"
