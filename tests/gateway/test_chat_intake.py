"""What holds for messages from all three platforms."""

import uuid
from datetime import timedelta

import pytest
from django.db.models.functions import Now

from apps.connectors.actions import remove_connector
from apps.conversations.actions import set_revoked
from apps.gateway.chat_intake import take_in
from tests.support.cast import update
from tests.support.chat_server import post
from tests.support.provider import Gate


def ignored(bot):
    return list(bot.connector.ignored_messages.order_by("pk").values_list("reason", flat=True))


@pytest.fixture(autouse=True)
def silent_model(provider):
    """Acknowledging a message must not depend on its answer."""
    provider.respond = lambda body: [Gate()]


def test_direct_messages_are_one_private_conversation_and_groups_are_shared(bot):
    bot.say(" First\n")
    bot.say("Second \x00\ud83d")
    bot.say_in_group("Third")
    assert list(bot.runs.values_list("question__text", "conversation__audience", "number")) == [
        ("First", "private", 1),
        ("Second \ufffd\ufffd", "private", 2),
        ("Third", "shared", 1),
    ]


def test_a_message_that_is_not_answered_is_recorded_with_the_reason(bot, agent):
    bot.say("")
    bot.say("x" * 100_001)
    bot.say()
    set_revoked(bot.runs.get().conversation_id, revoked=True)
    bot.say()
    update(bot.connector, allowed_actors=["someone-else"])
    bot.say()
    update(agent, enabled=False)
    bot.say()
    assert ignored(bot) == ["no_text", "too_long", "feed_unavailable", "actor_not_allowed", "agent_disabled"]
    assert bot.runs.count() == 1


def test_records_of_ignored_messages_last_thirty_days(slack):
    slack.say("")
    slack.connector.ignored_messages.update(created_at=Now() - timedelta(days=31))
    slack.say("x" * 100_001)
    assert ignored(slack) == ["too_long"]


async def test_a_full_queue_is_recorded_and_not_retried(slack, monkeypatch):
    monkeypatch.setattr("apps.conversations.intake.MAX_UNFINISHED_RUNS", 1)
    slack.say()
    await take_in(slack.connector, slack.callback(slack.event("One too many")))
    assert (slack.runs.count(), ignored(slack)) == (1, ["too_many_queued"])


def test_only_a_live_connection_of_that_kind_has_the_url(stack, slack, connector):
    remove_connector(slack.connector)
    for connector_id in (slack.connector.id, connector.id, uuid.uuid4()):
        for path in ("slack/{}/events", "telegram/{}/updates/", "teams/{}/messages"):
            response = post(f"{stack.web.url}/{path.format(connector_id)}", json={})
            assert (response.status_code, response.json()["error"]["code"]) == (401, "invalid_signature")
