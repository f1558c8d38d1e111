import subprocess
from types import SimpleNamespace

import pytest
from cryptography.fernet import Fernet
from django.contrib.auth.models import User
from django.test import Client

from apps.agents.models import Agent
from apps.connectors.models import Connector
from formation.admin.display import url_of
from tests.console.operators import (
    NOWHERE,
    client_of,
    form_in,
    furnish,
    history_of,
    make_operator,
    notices,
    submit,
)
from tests.support.cast import make_agent, make_connector, unique, update
from tests.support.provider import Call, HttpError


def test_an_operator_who_adds_an_agent_operates_it_and_cannot_choose_who_else_does(console, operator, agent):
    other, slug = make_operator(), unique("agent")
    fields = {
        "name": "New",
        "slug": slug,
        "model": agent.model_id,
        "instructions": "One\r\nTwo",
        "operators": other.pk,
    }
    submit(console, "/admin/agents/agent/add/", **fields)
    added = Agent.objects.get(slug=slug)
    assert (list(added.operators.all()), added.instructions) == ([operator], "One\nTwo")
    submit(console, url_of(added))
    assert history_of(console, added)[-1] == (operator, "Saved without changes.")


def test_a_superuser_chooses_the_operators(root_console, agent, operator):
    other = make_operator()
    submit(root_console, url_of(agent), operators=other.pk)
    assert list(agent.operators.all()) == [other]
    assert history_of(root_console, agent)[-1][1] == f"Operators: {other}"


@pytest.mark.parametrize(
    "schema", ["{", '{"type": 5}', '{"maximum": NaN}', "[1]", pytest.param("[" * 5000, id="deep")]
)
def test_a_bad_reply_schema_is_explained_and_the_rest_of_the_form_is_kept(console, agent, schema):
    response = submit(console, url_of(agent), reply_schema=schema, instructions="Typed at length")
    assert list(response.context["adminform"].form.errors) == ["reply_schema"]
    assert "Typed at length" in response.text


def test_an_agent_is_deleted_only_once_it_has_no_conversations(console, agent, operator):
    rows = furnish(agent, operator, "words")
    assert "has conversations" in notices(console.post(url_of(agent, "remove"), follow=True))[0]
    console.post(url_of(rows.conversation, "erase"))
    assert history_of(console, rows.connector)[-1] == (
        operator,
        f"Erased conversation {rows.conversation.pk}.",
    )
    console.post(url_of(agent, "remove"))
    assert not Agent.objects.filter(pk=agent.pk).exists()


def test_a_models_key_is_write_only(root_console, agent, provider):
    model = agent.model
    for changes, key in (
        ({"model": "fake-2"}, provider.api_key),
        ({"new_api_key": " sk-new-key\n"}, "sk-new-key"),
        ({"new_api_key": "sk-refused", "base_url": "nonsense"}, "sk-new-key"),
        ({"drop_api_key": "on"}, ""),
    ):
        response = submit(root_console, url_of(model), **changes)
        model.refresh_from_db()
        assert model.api_key == key
        assert "sk-" not in response.text + root_console.get(url_of(model, "history")).text


def test_a_models_key_goes_to_another_host_only_by_consent(root_console, agent, provider):
    model = agent.model
    asked = submit(root_console, url_of(model), base_url=NOWHERE)
    model.refresh_from_db()
    assert "The API key stored for" in asked.text and model.base_url == provider.url
    form_in(root_console, asked, url_of(model))(send_stored="on")
    model.refresh_from_db()
    assert (model.base_url, model.api_key) == (NOWHERE, provider.api_key)
    assert "Saved" in submit(root_console, url_of(model), base_url=provider.url, new_api_key="sk-other").text


def test_a_models_headers_are_write_only(root_console, agent):
    model, stored = agent.model, {"X-Gate": "gate-token"}
    for changes, headers in (
        ({"model": "fake-2"}, None),
        ({"new_headers": " X-Gate:  gate-token\r\n"}, stored),
        ({"new_headers": "gate-token"}, stored),
        ({"model": "fake-3"}, stored),
        ({"drop_headers": "on"}, {}),
    ):
        response = submit(root_console, url_of(model), **changes)
        model.refresh_from_db()
        assert model.headers == headers
        pages = [response, root_console.get(url_of(model)), root_console.get(url_of(model, "history"))]
        assert not any("gate-token" in page.text for page in pages)


def test_a_model_is_tested_with_real_requests(root_console, agent, provider):
    for steps in (["Hi"], [Call("begin_answer")], ["Hi again"], [HttpError(401, "Bad key")]):
        provider.script(*steps)
    passed, failed = (root_console.post(url_of(agent.model, "trial"), follow=True) for _ in range(2))
    assert [message.level_tag for message in passed.context["messages"]] == ["success", "success"]
    assert [message.level_tag for message in failed.context["messages"]] == ["error"]
    assert "Bad key" in failed.text


def test_a_new_connection_shows_its_secret_once_with_commands_that_work_as_pasted(
    stack, console, agent, provider, settings
):
    settings.FORMATION_PUBLIC_URL = stack.web.url
    response = submit(console, "/admin/connectors/connector/add/", name="App")
    connector = agent.connectors.get()
    assert not connector.streaming_enabled and not connector.commands_enabled
    assert connector.secret in response.text and "no-store" in response.headers["Cache-Control"]
    assert connector.secret not in console.get(url_of(connector)).text

    provider.script("Pasted and answered")
    with subprocess.Popen(
        ["sh", "-c", response.context["snippet"]], stdout=subprocess.PIPE, text=True
    ) as shell:
        assert any("Pasted and answered" in line for line in shell.stdout)
        # Which closes the subscription.
        console.post(url_of(connector, "rotate"))


def test_submitting_the_same_form_twice_adds_one_connection_and_overwrites_none(console, agent, connector):
    response = submit(console, "/admin/connectors/connector/add/", name="Twin", new_id=connector.pk)
    assert "already saved" in response.text
    assert [each.name for each in agent.connectors.all()] == ["App"]
    form_in(console, response, "/admin/connectors/connector/add/")()
    assert sorted(each.name for each in agent.connectors.all()) == ["App", "Twin"]


def test_back_from_a_new_connection_leads_to_a_form_for_another(console, agent, connector):
    submit(
        console,
        f"/admin/connectors/connector/add/?kind=teams&new_id={connector.pk}",
        name="Next",
        app_id="a",
        app_password="b",
        tenant_id="c",
    )
    assert sorted(each.name for each in agent.connectors.all()) == ["App", "Next"]


def test_history_says_what_was_chosen_and_what_was_cleared(root_console, agent):
    submit(root_console, url_of(agent.model), accepts=["image", "pdf"])
    submit(root_console, url_of(agent.model), accepts=None)
    assert [change for _, change in history_of(root_console, agent.model)] == [
        "Accepts: image, pdf",
        "Accepts: none",
    ]
    update(agent, fallback_model=make_agent(SimpleNamespace(url=NOWHERE, api_key="")).model)
    submit(root_console, url_of(agent), instructions="", fallback_model="", daily_tokens_per_actor="5")
    expected = "Instructions cleared; Fallback model: none; Daily tokens per actor set"
    assert history_of(root_console, agent)[-1][1] == expected


def test_switches_and_rotation_are_logged_and_settings_survive(console, connector, operator):
    old_secret = connector.secret
    console.post(url_of(connector, "switch"), {"commands_enabled": "on"})
    submit(console, url_of(connector), streaming_enabled=None)
    elsewhere = console.post(
        url_of(connector, "switch"), {"streaming_enabled": "on", "next": "//example.com/"}
    )
    console.post(url_of(connector, "rotate"))
    connector.refresh_from_db()
    assert connector.streaming_enabled and connector.commands_enabled and connector.secret != old_secret
    assert elsewhere.headers["Location"] == url_of(connector)
    changes = [
        "Let readers stop answers: on",
        "Stream answers: off",
        "Stream answers: on",
        "Rotated the secret.",
    ]
    assert history_of(console, connector) == [(operator, change) for change in changes]
    console.post(url_of(connector, "remove"))
    assert not Connector.objects.live().filter(pk=connector.pk).exists()


def test_pages_work_without_the_key_to_their_credentials(root_console, connector, source, settings):
    settings.FORMATION_ENCRYPTION_KEYS = [Fernet.generate_key().decode()]
    for row in (connector, source, connector.agent.model):
        assert notices(submit(root_console, url_of(row), name=unique("renamed")))[0].startswith("Saved")
    assert "FORMATION_ENCRYPTION_KEYS" in root_console.get(url_of(connector)).text
    assert "FORMATION_ENCRYPTION_KEYS" in root_console.get(url_of(source, "tools")).text


def test_a_removed_source_keeps_a_disclosure_rule_that_can_be_edited(console, source, connector, operator):
    elsewhere = {"connector_id": str(make_connector(source.agent).pk), "actor_id": "kept"}
    update(source, actors=[elsewhere])
    console.post(url_of(source, "remove"))
    submit(
        console,
        url_of(source),
        disclosure="listed",
        name="ignored",
        **{f"people_{connector.pk}": " a\r\nb\r\na"},
    )
    source.refresh_from_db()
    assert (source.disclosure, source.name) == ("listed", "shop") and source.removed_at
    assert source.actors == [
        elsewhere,
        *({"connector_id": str(connector.pk), "actor_id": actor} for actor in "ab"),
    ]
    assert history_of(console, source)[-1] == (operator, "Disclosure: listed; Listed people on App set")


def test_a_token_is_shown_once_and_works_until_it_is_revoked(console, operator):
    token = submit(console, "/admin/agents/apitoken/add/", name="deploys").context["token"]
    api = Client(headers={"Authorization": f"Bearer {token}"})
    assert api.get("/api/agents").status_code == 200
    assert token not in console.get("/admin/agents/apitoken/").text
    console.post(url_of(operator.api_tokens.get(), "revoke"))
    assert api.get("/api/agents").status_code == 401


@pytest.fixture
def cheap_passwords(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


def try_login(username, password, forwarded_for="192.0.2.1"):
    fields = {"username": username, "password": password}
    return Client().post("/admin/login/", fields, headers={"X-Forwarded-For": forwarded_for}).status_code


def test_a_new_user_can_log_in_and_a_superuser_cannot_shut_themselves_out(database, cheap_passwords):
    root, name, password = make_operator(is_superuser=True), unique("new"), "a long password"
    client = client_of(root)
    submit(client, "/admin/auth/user/add/", username=name, password1=password, password2=password)
    assert try_login(name, password) == 302
    reset_url = f"/admin/auth/user/{User.objects.get(username=name).pk}/password/"
    client.post(reset_url, {"password1": password * 2, "password2": password * 2})
    assert (try_login(name, password), try_login(name, password * 2)) == (200, 302)
    submit(client, url_of(root), is_superuser=None, is_active=None)
    root.refresh_from_db()
    assert root.is_superuser and root.is_active


@pytest.mark.parametrize(("proxies", "from_elsewhere"), [(0, 429), (1, 302)])
def test_failed_logins_lock_out_one_name_at_one_address(
    cheap_passwords, root_console, settings, proxies, from_elsewhere
):
    settings.FORMATION_PROXY_COUNT = proxies
    target, bystander = (
        User.objects.create_user(unique("user"), password="right", is_staff=True) for _ in range(2)
    )
    guesses = [try_login(target.username, "wrong", f"198.51.100.{claim}, 192.0.2.1") for claim in range(5)]
    assert guesses == [200, 200, 200, 200, 429]
    assert (try_login(target.username, "right"), try_login(bystander.username, "right")) == (429, 302)
    assert try_login(target.username, "right", "192.0.2.2") == from_elsewhere
    root_console.post(url_of(target, "unlock"))
    assert try_login(target.username, "right") == 302
