import json

import pytest

from apps.connectors.actions import remove_connector
from apps.connectors.setup import check_connection, intake_url, set_up_context
from tests.support.cast import make_connector, update
from tests.support.chat_server import Reply


@pytest.fixture
def public(settings):
    settings.FORMATION_PUBLIC_URL = "https://agents.example"


@pytest.fixture
def connect(chat_fakes, agent):
    """A fake and a connection to it, without a web process or a worker."""

    def connect(kind, **credentials):
        bot = getattr(chat_fakes, kind).install()
        return bot, make_connector(
            agent, kind=kind, credentials=bot.credentials | credentials, allowed_actors=["*"]
        )

    return connect


def slack_manifest(connector, base_url):
    return set_up_context(connector, base_url)["manifest"]


def problems(connector):
    return [finding.message for finding in check_connection(connector) if finding.ok is False]


@pytest.mark.parametrize("kind", ["slack", "teams"])
def test_a_sound_connection_has_no_problem(connect, public, kind):
    _, connector = connect(kind)
    assert problems(connector) == []
    assert intake_url(connector, "") in check_connection(connector)[-1].message


@pytest.mark.parametrize(
    ("kind", "credentials", "advice"),
    [
        (
            "slack",
            {"bot_token": "xoxb-wrong"},
            "bot_token: Slack refused the request: invalid_auth. Copy the Bot",
        ),
        ("slack", {"bot_token": "xoxb-…"}, "the token holds characters that no token has"),
        ("slack", {"app_token": "xapp-wrong"}, "app_token: Slack refused the request: invalid_auth."),
        ("telegram", {"bot_token": "no/such token"}, "Copy the token that @BotFather gave you."),
        ("teams", {"app_password": "wrong"}, "Copy the client secret's Value, not its ID."),
        ("teams", {"app_id": "wrong"}, "That tenant has no such app."),
        ("teams", {"tenant_id": "acme.example"}, "tenant_id must be the Directory (tenant) ID"),
    ],
)
def test_a_wrong_credential_is_named_with_its_remedy(connect, public, kind, credentials, advice):
    _, connector = connect(kind, **credentials)
    found = problems(connector)
    remove_connector(connector)
    assert advice in found[0]
    assert not any(secret in message for secret in credentials.values() for message in found)


@pytest.mark.parametrize("kind", ["slack", "telegram"])
def test_a_web_page_in_place_of_the_api_is_called_one(connect, public, kind):
    bot, connector = connect(kind)
    bot.apply = lambda *_: Reply("<!DOCTYPE html><p>Log in to this network")
    found = problems(connector)
    remove_connector(connector)
    assert "got a web page (HTTP 200). A proxy" in found[0]


def test_all_that_stands_in_the_way_is_listed(connect, agent):
    slack, connector = connect("slack")
    slack.scopes.remove("im:history")
    update(agent, enabled=False)
    update(connector, allowed_actors=[])
    assert problems(connector) == [
        "Without the scope im:history the bot cannot hear direct messages. Add it and reinstall the app.",
        "The agent is disabled, so it answers nobody.",
        "Slack posts only to a public HTTPS address. Set FORMATION_PUBLIC_URL, or add an app_token to use Socket Mode.",
        'Nobody may use this connection yet. Allow some user ids, or "*".',
    ]


def test_the_manifest_posts_to_a_public_server_and_uses_socket_mode_on_a_laptop(connect, agent):
    slack, connector = connect("slack")
    update(agent, name='The "Help" Desk')
    hosted = json.loads(slack_manifest(connector, "https://agents.example/"))
    assert (
        hosted["settings"]["event_subscriptions"]["request_url"]
        == f"https://agents.example/slack/{connector.id}/events"
    )
    assert hosted["features"]["bot_user"]["display_name"] == "the-help-desk"
    assert set(hosted["oauth_config"]["scopes"]["bot"]) == slack.scopes
    laptop = json.loads(slack_manifest(connector, "http://127.0.0.1:8000"))["settings"]
    assert (hosted["settings"]["socket_mode_enabled"], laptop["socket_mode_enabled"]) == (False, True)
    assert "request_url" not in laptop["event_subscriptions"]
