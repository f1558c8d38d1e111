"""Socket Mode, long polling and Telegram's webhook."""

import asyncio
import json
import uuid
from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models.functions import Now

from apps.connectors.actions import remove_connector, rotate_secret
from apps.connectors.models import Listener
from apps.connectors.setup import check_connection
from apps.gateway.leases import hold_leases, release_leases
from apps.gateway.listeners import run_listeners
from formation.database import in_thread
from tests.support.cast import update
from tests.support.chat_server import Hangup
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def echoing_model(provider):
    provider.respond = lambda body: ["Re: ", body["messages"][-1]["content"]]


def test_socket_mode_answers_reconnects_and_ends_with_the_connection(slack):
    def ask(question, *, then):
        [socket] = eventually(lambda: list(slack.sockets))
        envelope = slack.say_over_socket(question)
        eventually(lambda: envelope in slack.acknowledged)
        assert slack.runs.filter(question__text=question).exists()
        then(socket)
        eventually(lambda: socket not in slack.sockets)

    update(slack.connector, credentials={**slack.credentials, "app_token": slack.app_token})
    ask("question 0", then=lambda socket: socket.send(json.dumps({"type": "disconnect"})))
    ask("question 1", then=lambda socket: socket.close(1011))
    assert slack.settled(2) == ["Re: question 0", "Re: question 1"]
    eventually(lambda: slack.sockets and all(finding.ok for finding in check_connection(slack.connector)))
    remove_connector(slack.connector)
    eventually(lambda: not slack.sockets)


def test_long_polling_takes_over_from_a_webhook_and_loses_nothing(telegram):
    telegram.webhook = {"url": "https://old.example/hook"}
    telegram.on("getUpdates", Hangup(applied=True))
    telegram.queue({"update_id": 400, "message": {"from": {}, "chat": "malformed"}})
    telegram.queue(telegram.update("one"))
    assert telegram.settled() == ["Re: one"]

    # After a quiet week, Telegram's next id may be lower than the last.
    polls = len(telegram.sent("getUpdates"))
    eventually(lambda: any("offset" not in poll for poll in telegram.sent("getUpdates")[polls:]))
    telegram.next_update_id = 7
    telegram.queue(telegram.update("two"))
    assert telegram.settled(2) == ["Re: one", "Re: two"]


def test_a_listener_says_why_it_hears_nothing_and_takes_up_a_new_token(telegram):
    update(telegram.connector, credentials={"bot_token": "1:wrong"})
    eventually(
        lambda: "receiving no messages. Telegram refused" in check_connection(telegram.connector)[-1].message
    )
    update(telegram.connector, credentials=telegram.credentials)
    telegram.queue(telegram.update("one"))
    assert telegram.settled() == ["Re: one"]
    assert all(finding.ok for finding in check_connection(telegram.connector))


def test_one_worker_holds_a_connection_until_its_lease_runs_out(telegram):
    lease, rival = Listener.objects.filter(connector=telegram.connector), uuid.uuid4()
    holder = eventually(lease.first).holder
    assert telegram.connector not in hold_leases(rival)
    release_leases(rival)
    lease.update(holder=rival, held_until=Now())
    eventually(lease.filter(holder=holder).exists)


async def test_with_a_public_url_the_webhook_is_registered_and_follows_rotation(
    install, settings, monkeypatch
):
    """This process stands in for a worker that has the URL. Its lease keeps the stack's worker out."""
    settings.FORMATION_PUBLIC_URL = "https://agents.example"
    holder = uuid.uuid4()
    monkeypatch.setattr("apps.gateway.listeners.uuid4", lambda: holder)
    with transaction.atomic():
        telegram = install("telegram")
        Listener.objects.create(
            connector=telegram.connector, holder=holder, held_until=Now() + timedelta(minutes=1)
        )

    def check():
        return in_thread(check_connection, telegram.connector)

    assert [finding.message[:26] for finding in await check() if not finding.ok] == [
        "Telegram is not posting to"
    ]

    listeners = asyncio.create_task(run_listeners())
    await asyncio.to_thread(eventually, lambda: telegram.webhook)
    assert telegram.webhook["url"] == f"https://agents.example/telegram/{telegram.connector.id}/updates"
    secret = rotate_secret(telegram.connector)
    await asyncio.to_thread(eventually, lambda: telegram.webhook["secret_token"] == secret)
    assert all(finding.ok for finding in await check())
    assert not telegram.sent("getUpdates")

    listeners.cancel()
    await asyncio.wait([listeners])
    assert not Listener.objects.filter(holder=holder).exists()
