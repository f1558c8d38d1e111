import pytest

from apps.connectors.actions import rotate_secret
from tests.support.cast import update
from tests.support.chat_server import Refuse
from tests.support.telegram import GROUP, PERSON, USERNAME
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def brief_model(provider):
    provider.respond = lambda body: ["Tea"]


def test_an_update_needs_the_current_secret_and_counts_once(telegram):
    old, message = telegram.connector.secret, telegram.update("Hello")
    rotate_secret(telegram.connector)
    assert telegram.deliver(message, secret=old).status_code == 401
    assert not telegram.runs
    assert [telegram.deliver(message).status_code for _ in range(2)] == [200, 200]
    assert telegram.runs.count() == 1


def test_a_stranger_is_told_their_id_once_and_starts_no_run(telegram):
    update(telegram.connector, allowed_actors=[])
    telegram.on("sendMessage", Refuse("chat not found"))
    for _ in range(3):
        telegram.say("/start")
        eventually(lambda: not telegram.deliveries.filter(status="pending"))
    assert telegram.visible() == [
        f"This bot is private. To use it, ask its operator to allow your id: {PERSON}"
    ]
    assert not telegram.runs
    update(telegram.connector, allowed_actors=[str(PERSON)])
    telegram.say()
    assert telegram.settled()[1:] == ["Tea"]


def test_in_a_group_only_mentions_commands_and_replies_are_for_the_agent(telegram):
    from_bot = {"message_id": 1, "from": {"id": telegram.id, "is_bot": True}}
    telegram.say("chatter", chat=GROUP)
    telegram.say(f"@{USERNAME}_two hello, /help@other_bot", chat=GROUP)
    telegram.say(
        "in its topic", chat=GROUP, reply_to_message={**from_bot, "forum_topic_created": {"name": "Tea"}}
    )
    telegram.deliver({"update_id": 1, "edited_message": telegram.update("edited")["message"]})
    heard = [f"😀 hello @{USERNAME.upper()}", f"/ask@{USERNAME} why", "a reply"]
    asked = [telegram.say(text, chat=GROUP) for text in heard[:2]]
    asked.append(telegram.say(heard[2], chat=GROUP, reply_to_message=from_bot))
    telegram.settled(3)
    assert list(telegram.runs.values_list("question__text", flat=True)) == heard
    assert [message["reply_parameters"]["message_id"] for message in telegram.messages] == [
        question["message"]["message_id"] for question in asked
    ]


def test_only_a_real_topic_is_echoed_and_is_a_conversation_of_its_own(telegram):
    """grammyjs/auto-thread#3: answering a reply in the General topic failed with "thread not found"."""
    telegram.say_in_group(message_thread_id=77)
    telegram.say_in_group(message_thread_id=1, is_topic_message=True)
    telegram.say_in_group(message_thread_id=5, is_topic_message=True)
    assert telegram.settled(3) == ["Tea"] * 3
    assert sorted(message.get("message_thread_id", 0) for message in telegram.messages) == [0, 0, 5]
    assert list(telegram.runs.values_list("conversation__key", flat=True)) == [
        f"{GROUP}",
        f"{GROUP}",
        f"{GROUP}:5",
    ]


def test_an_anonymous_admin_speaks_as_the_group_and_a_bot_is_not_heard(telegram):
    update(telegram.connector, allowed_actors=[str(GROUP), "1087968824"])
    from_bot = {"from": {"id": 1087968824, "is_bot": True, "first_name": "Group"}}
    telegram.say_in_group(**from_bot)
    telegram.say_in_group(**from_bot, sender_chat={"id": GROUP, "type": "supergroup", "title": "Tea club"})
    assert telegram.settled() == ["Tea"]
    assert telegram.runs.values_list("question__actor_id", "question__actor_name").get() == (
        str(GROUP),
        "Tea club",
    )
