"""The three chat platforms' fakes. Every test process points at them, so none can call a real platform."""

from contextlib import ExitStack

import pytest
from django.test import override_settings

from apps.connectors.actions import remove_connector
from tests.support.cast import make_connector
from tests.support.chat_server import PREVIEW_INTERVAL
from tests.support.slack import FakeSlack
from tests.support.teams import FakeTeams
from tests.support.telegram import FakeTelegram

KINDS = ("slack", "telegram", "teams")
CREATE = {"slack": "chat.startStream", "telegram": "sendMessageDraft", "teams": "start"}
EXTEND = {"slack": "chat.appendStream", "telegram": "sendMessageDraft", "teams": "continue"}
POST = {"slack": "chat.postMessage", "telegram": "sendMessage", "teams": "post"}
# A paragraph of this size fills most of a message.
SIZES = {"slack": 8000, "telegram": 3000, "teams": 16_000}


class ChatFakes(ExitStack):
    def __enter__(self):
        self.slack, self.telegram, self.teams = map(
            self.enter_context, (FakeSlack(), FakeTelegram(), FakeTeams())
        )
        urls = {
            "FORMATION_SLACK_API_URL": f"{self.slack.url}/api/",
            "FORMATION_TELEGRAM_API_URL": self.telegram.url,
            "FORMATION_TEAMS_LOGIN_URL": f"{self.teams.url}/login",
            "FORMATION_TEAMS_KEYS_URL": f"{self.teams.url}/keys",
        }
        self.enter_context(override_settings(**urls, FORMATION_TEAMS_SERVICE_ORIGINS=[self.teams.url]))
        self.env = {
            **urls,
            "FORMATION_TEAMS_SERVICE_ORIGINS": self.teams.url,
            "FORMATION_PREVIEW_INTERVAL_SECONDS": str(PREVIEW_INTERVAL),
        }
        return self


@pytest.fixture(scope="session")
def chat_fakes():
    with ChatFakes() as fakes:
        yield fakes


@pytest.fixture
def install(chat_fakes, stack, agent):
    """Make a bot on a fake platform, and a connection to it that streams and allows everyone."""
    bots = []

    def install(kind, agent=agent, **fields):
        bot = getattr(chat_fakes, kind).install()
        fields = {"kind": kind, "credentials": bot.credentials, "allowed_actors": ["*"], **fields}
        bot.connector, bot.web_url = make_connector(agent, **fields), stack.web.url
        bots.append(bot)
        return bot

    yield install
    for bot in bots:
        remove_connector(bot.connector)
    assert [violation for bot in bots for violation in bot.violations] == []


@pytest.fixture
def slack(install):
    return install("slack")


@pytest.fixture
def telegram(install):
    return install("telegram")


@pytest.fixture
def teams(install):
    return install("teams")


@pytest.fixture(params=KINDS)
def bot(request, install):
    return install(request.param)


@pytest.fixture
def bots(install):
    """One of each kind, for tests that mostly wait and can do so side by side."""
    return [install(kind) for kind in KINDS]
