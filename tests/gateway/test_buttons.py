"""Confirmations on chat platforms."""

import json

import pytest
from django.db.models.functions import Now

from apps.connectors.setup import set_up_context
from apps.conversations.actions import set_revoked
from apps.conversations.models import Input
from apps.runtime.actions import cancel_run
from tests.support.cast import update
from tests.support.chat_server import Hangup, Refuse
from tests.support.provider import Call
from tests.support.waiting import eventually

EDIT = {"slack": "chat.update", "telegram": "editMessageText", "teams": "edit"}
ARGUMENTS = {"query": "<!channel> @someone <at>All</at> \u2028``` **x** \u202e"}
CONFIRMED, DECLINED = "refund was confirmed.", "refund was declined, and will not run."


@pytest.fixture
def ask(provider, source):
    """Make the agent want a refund, and return the buttons."""
    update(source, confirmation_required=["refund"], disclosure="everyone")
    provider.respond = lambda body: (
        ["Done"] if body["messages"][-1]["role"] == "tool" else [Call("refund", ARGUMENTS)]
    )

    def ask(bot, *, in_group=False):
        update(bot.connector, capabilities=["confirm"], streaming_enabled=False)
        (bot.say_in_group if in_group else bot.say)("Refund it")
        [buttons] = eventually(bot.buttons)
        return buttons

    return ask


def last_words(bot):
    words = [text.replace("`", "") for text in bot.settled()[-2:]]
    assert bot.buttons() == []
    return words


def test_only_the_asker_decides_and_the_buttons_become_a_line(bot, ask, tools):
    buttons = ask(bot, in_group=True)
    question = bot.visible()[0].replace("\u200b", "")
    assert "refund" in question
    assert json.loads(question[question.index("{") : question.rindex("}") + 1]) == ARGUMENTS
    assert not {"\u2028", "\u202e"} & set(question)

    assert bot.press(buttons["Confirm"], forged=True).status_code in (401, 403)
    assert bot.press(buttons["Confirm"], stranger=True).is_success
    assert Input.objects.get(run__in=bot.runs).status == "pending"

    bot.on(EDIT[bot.kind], Hangup(applied=True))
    for label in ("Confirm", "Confirm", "Decline"):
        assert bot.press(buttons[label]).is_success
    assert last_words(bot) == [CONFIRMED, "Done"]
    assert [call.arguments for call in tools.called("refund")] == [ARGUMENTS]
    assert [text[:20] for text in bot.whispers] == ["Only the person who ", "This has already bee"]


def test_buttons_work_over_socket_mode_and_long_polling(slack, telegram, ask, tools):
    update(slack.connector, credentials={**slack.credentials, "app_token": slack.app_token})
    telegram.queue(telegram.callback(ask(telegram)["Decline"]))
    buttons = ask(slack)
    eventually(lambda: slack.sockets)
    envelope = slack.push("interactive", buttons["Decline"])
    assert last_words(slack) == last_words(telegram) == [DECLINED, "Done"]
    assert (envelope in slack.acknowledged, tools.calls) == (True, [])


def test_a_late_press_counts_for_nothing_and_the_line_is_posted_if_it_cannot_replace(teams, ask, tools):
    buttons = ask(teams)
    Input.objects.filter(run__in=teams.runs).update(expires_at=Now())
    teams.on("edit", Refuse("No edits"))
    teams.press(buttons["Confirm"])
    assert teams.settled()[-2:] == ["`refund` was not confirmed in time, and will not run.", "Done"]
    assert tools.calls == []


def test_someone_who_lost_access_cannot_confirm_and_the_buttons_still_go(slack, ask, tools):
    buttons = ask(slack)
    update(slack.connector, allowed_actors=[])
    slack.press(buttons["Confirm"])
    set_revoked(slack.runs.get().conversation_id, revoked=True)
    cancel_run(slack.runs.get())
    assert (last_words(slack), tools.calls) == (["This request is closed."], [])


def test_the_slack_manifest_sends_presses_where_events_go(slack):
    for base_url in ("https://agents.example", "http://localhost"):
        settings = json.loads(set_up_context(slack.connector, base_url)["manifest"])["settings"]
        assert settings["interactivity"]["is_enabled"]
        assert settings["interactivity"].get("request_url") == settings["event_subscriptions"].get(
            "request_url"
        )
