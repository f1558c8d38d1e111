import json

import pytest

from apps.connectors.actions import remove_connector
from formation.admin.display import url_of
from tests.console.operators import history_of, submit
from tests.support.provider import Gate
from tests.support.waiting import eventually

ADD = "/admin/connectors/connector/add/"
ACTOR_IDS = {
    "slack": ("U012AB3CD", "W7"),
    "telegram": ("42", "-1007"),
    "teams": ("6e0b1f7c-58a2-4c1d-9f3e-0a4b7c2d8e91", "29:1aB"),
}


def fields_of(response):
    return set(response.context["adminform"].form.fields)


@pytest.mark.parametrize(("kind", "allowed"), [("slack", ["*"]), ("telegram", []), ("teams", ["*"])])
def test_credentials_are_write_only_and_survive_an_edit(console, agent, chat_fakes, kind, allowed):
    credentials = getattr(chat_fakes, kind).install().credentials
    refused = submit(console, f"{ADD}?kind={kind}", name="Bot")
    assert set(refused.context["adminform"].form.errors) == set(credentials)
    added = submit(
        console, f"{ADD}?kind={kind}", name="Bot", **{k: f" {v}\n" for k, v in credentials.items()}
    )
    connector = agent.connectors.get()
    try:
        assert (connector.kind, connector.allowed_actors, connector.streaming_enabled) == (
            kind,
            allowed,
            False,
        )
        assert ({"progress_enabled", "streaming_scope"} <= fields_of(added)) == (kind != "telegram")
        assert not {"commands_enabled", "webhook_url"} & fields_of(added)

        one, other = ACTOR_IDS[kind]
        for never_matches in ("@myname", "ada", f"{one} {other}"):
            assert "can never match" in submit(console, url_of(connector), allowed_actors=never_matches).text
        edited = submit(console, url_of(connector), allowed_actors=f" {one} \r\n\r\n{other}\r\n")
        connector.refresh_from_db()
        assert (connector.credentials, connector.allowed_actors) == (credentials, [one, other])
        shown = added.text + edited.text + str(history_of(console, connector))
        assert not [value for value in (*credentials.values(), connector.secret) if value in shown]
    finally:
        remove_connector(connector)


def test_slacks_manifest_names_the_connection_before_it_is_saved(console, agent, settings):
    settings.FORMATION_PUBLIC_URL = "https://agents.example"
    page = console.get(ADD, {"kind": "slack"})
    new_id = page.context["adminform"].form["new_id"].value()
    submit(console, f"{ADD}?kind=slack", name="Bot", new_id=new_id, bot_token="xoxb-1", signing_secret="s")
    request_url = json.loads(page.context["manifest"])["settings"]["event_subscriptions"]["request_url"]
    assert request_url == f"https://agents.example/slack/{agent.connectors.get().pk}/events"


def test_a_public_url_without_https_is_given_to_no_platform(console, settings):
    settings.FORMATION_PUBLIC_URL = "http://127.0.0.1:8000"
    slack, telegram, teams = (console.get(ADD, {"kind": kind}) for kind in ("slack", "telegram", "teams"))
    assert json.loads(slack.context["manifest"])["settings"]["socket_mode_enabled"]
    assert "A worker polls Telegram" in telegram.text
    assert "must reach this address over HTTPS" in teams.text


@pytest.mark.parametrize(
    ("kind", "credential", "wrong"),
    [
        ("slack", "bot_token", "xoxb-revoked"),
        ("telegram", "bot_token", "1:revoked"),
        ("teams", "app_password", "revoked"),
    ],
)
def test_checking_a_connection_names_the_credential_that_is_wrong(
    console, install, settings, kind, credential, wrong
):
    if kind != "telegram":  # The stack's worker has no public URL, so it polls Telegram.
        settings.FORMATION_PUBLIC_URL = "https://agents.example"
    connector = install(kind).connector

    def faults():
        findings = console.post(url_of(connector, "diagnose"), follow=True).context["messages"]
        assert findings
        return [str(finding) for finding in findings if finding.level_tag == "error"]

    eventually(lambda: faults() == [])
    assert url_of(connector, "diagnose") in submit(console, url_of(connector), **{credential: wrong}).text
    found = faults()
    assert f"“{credential.replace('_', ' ').capitalize()}”" in found[0] and wrong not in str(found)


def test_a_runs_page_shows_its_preview_and_parts(console, slack, provider):
    gate = Gate()
    provider.script("Hel", gate, "lo")
    slack.say()
    eventually(slack.visible)
    gate.open()
    slack.settled()
    page = console.get(url_of(slack.connector.agent.runs.get())).text
    assert "Replaced by the answer" in page and "Part 1: sent" in page


def test_a_stranger_is_allowed_from_the_list_of_ignored_messages(console, install, provider):
    bot = install("slack", allowed_actors=[])
    bot.say()
    ignored = eventually(bot.connector.ignored_messages.first)
    assert url_of(ignored, "allow") in console.get("/admin/gateway/ignoredmessage/").text
    assert url_of(ignored, "allow") not in console.post(url_of(ignored, "allow"), follow=True).text
    provider.script("Welcome")
    bot.say()
    eventually(lambda: bot.visible() == ["Welcome"])


def test_rotating_on_telegram_says_that_the_bot_token_stays(console, telegram):
    assert "do not change" in console.get(url_of(telegram.connector, "rotate")).text
    assert "did not change" in console.post(url_of(telegram.connector, "rotate"), follow=True).text
