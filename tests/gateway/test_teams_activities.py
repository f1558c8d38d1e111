import asyncio
import time

import jwt
import pytest

from apps.connectors.teams.auth import signing_keys
from tests.support.cast import update
from tests.support.provider import Gate
from tests.support.teams import CONVERSATIONS, PERSON, TENANT


@pytest.fixture(autouse=True)
def silent_model(provider):
    provider.respond = lambda body: [Gate()]


def test_only_microsofts_token_for_this_bot_is_accepted(teams):
    claims = jwt.decode(teams.bearer(), options={"verify_signature": False})
    bearers = {
        "not a token": "nonsense",
        "unsigned": jwt.encode(claims, None, "none", {"kid": "teams"}),
        "symmetric": jwt.encode(claims, "k" * 32, "HS256", {"kid": "teams"}),
        "forged": teams.bearer(signer="someone else"),
        "unknown key": teams.bearer(kid="unknown"),
        "key not endorsed for Teams": teams.bearer(kid="other-channel"),
        "another issuer": teams.bearer(iss="https://example.com"),
        "another bot": teams.bearer(aud="another-app"),
        "expired": teams.bearer(exp=int(time.time()) - 400),
        "never expires": teams.bearer(exp=None),
        "no service": teams.bearer(serviceurl=None),
        "another service": teams.bearer(serviceurl=f"{teams.service_url}other/"),
    }
    statuses = {
        name: teams.deliver(teams.activity("Hello"), bearer).status_code for name, bearer in bearers.items()
    }
    assert statuses == dict.fromkeys(bearers, 403)
    assert not teams.runs
    lenient = teams.bearer(exp=int(time.time()) - 200, serviceurl=teams.service_url.rstrip("/"))
    assert teams.deliver(teams.activity("Hello"), lenient).status_code == 200


def test_a_service_url_outside_the_trusted_origins_is_refused_even_if_signed(teams, chat_fakes):
    # Both lead to the fake, should the check ever let them by.
    for url in (
        teams.service_url.replace("127.0.0.1", "localhost"),
        f"{chat_fakes.teams.url}@{teams.service_url[7:]}",
    ):
        response = teams.deliver(teams.activity("Hello", serviceUrl=url), teams.bearer(serviceurl=url))
        assert "FORMATION_TEAMS_SERVICE_ORIGINS" in response.json()["error"]["message"]
    assert not teams.runs


def test_an_activity_counts_once_and_other_kinds_are_acknowledged(teams):
    activity = teams.say()
    for other in (
        activity,
        teams.activity(None, type="conversationUpdate"),
        teams.activity("chatter", where="channel"),
        teams.activity("from another of the bot's channels", channelId="webchat"),
    ):
        assert teams.deliver(other).status_code == 200
    assert teams.runs.values_list("question__actor_id", "question__actor_name").get() == (PERSON, "Reader")


def test_in_groups_the_agent_hears_mentions_quotes_and_its_own_threads(teams):
    teams.say("<at>Assistant</at>,&nbsp;ask <at>Colleague</at> about ?a=1&copy=2", where="channel")
    teams.say("and then?", where="channel")
    teams.say("<at>Colleague</at> any idea?", where="channel")
    teams.say("chatter", where="groupChat")
    teams.say(
        "why?",
        where="groupChat",
        entities=[{"type": "quotedReply", "quotedReply": {"senderId": teams.bot["id"]}}],
    )
    assert list(teams.runs.values_list("question__text", "conversation__key", "conversation__scope")) == [
        ("ask @Colleague about ?a=1&copy=2", CONVERSATIONS["channel"], "all"),
        ("and then?", CONVERSATIONS["channel"], "all"),
        ("why?", CONVERSATIONS["groupChat"], "chats"),
    ]


def test_everyone_means_everyone_in_the_bots_own_organisation(teams):
    teams.say(tenant="99999999-2222-3333-4444-555555555555")
    teams.say(tenant="")
    assert not teams.runs
    teams.say(tenant="", channelData={"tenant": {"id": TENANT}})
    update(teams.connector, allowed_actors=[PERSON])
    teams.say(tenant="99999999-2222-3333-4444-555555555555")
    assert teams.runs.count() == 2


async def test_known_keys_serve_while_the_key_service_is_down_and_it_is_asked_once(chat_fakes, monkeypatch):
    keys = await signing_keys(newer_than=0)
    monkeypatch.setattr(chat_fakes.teams, "keys_are_down", True)
    monkeypatch.setattr(chat_fakes.teams, "key_fetches", 0)
    assert await asyncio.gather(signing_keys(newer_than=0), signing_keys(newer_than=60)) == [keys] * 2
    assert chat_fakes.teams.key_fetches == 1
