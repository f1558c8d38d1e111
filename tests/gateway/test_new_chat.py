import pytest

from apps.connectors.chat.commands import asks_for_new_chat
from apps.conversations.models import Conversation
from apps.delivery.wording import NEW_CHAT
from tests.support.cast import update
from tests.support.chat import POST
from tests.support.chat_server import Hangup
from tests.support.provider import Gate
from tests.support.telegram import GROUP, USERNAME
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    "text", ["/new", " /NEW\n", "New chat", "new\u00a0 chat.", "`new chat`", "“New Chat”!", "／new\u200b"]
)
def test_the_command_is_known_as_people_type_it(text):
    assert asks_for_new_chat(text)


@pytest.mark.parametrize("text", ["new", "/news", "/new order", "new chat?", "start a new chat", "newchat"])
def test_anything_more_is_a_question(text):
    assert not asks_for_new_chat(text)


def test_a_new_chat_forgets_what_came_before_and_its_repeat_changes_nothing(bot, provider):
    provider.respond = lambda body: ["Tea"]
    update(bot.connector, streaming_enabled=False)
    bot.say("Old secret")
    bot.settled()
    bot.on(POST[bot.kind], *[Hangup(applied=False)] * (bot.kind != "slack"))
    command = bot.say(" New Chat ")
    bot.say("Remember this")
    bot.deliver(bot.callback(command) if bot.kind == "slack" else command).raise_for_status()
    bot.say("And now?")

    assert bot.settled(3) == ["Tea", NEW_CHAT, "Tea", "Tea"]
    assert list(bot.runs.values_list("history_from", flat=True)) == [0, 3, 3]
    prompt = [message["content"] for message in provider.requests[-1]["messages"][1:]]
    assert prompt == ["Remember this", "Tea", "And now?"]


def test_it_is_acknowledged_once_as_a_first_message_in_a_group(bot):
    command = bot.say_in_group("/new")
    bot.deliver(bot.callback(command) if bot.kind == "slack" else command).raise_for_status()
    assert (eventually(bot.visible), bot.runs.count()) == ([NEW_CHAT], 0)
    assert [delivery.run for delivery in bot.deliveries] == [None]


def test_telegram_takes_the_command_with_its_own_name_alone(telegram, provider):
    provider.respond = lambda body: [Gate()]
    telegram.say(f"/new@{USERNAME.upper()}")
    telegram.say(f"/new@{USERNAME}", chat=GROUP)
    telegram.say(f"new chat @{USERNAME}", chat=GROUP)
    telegram.say("/new@other_bot")
    eventually(lambda: telegram.visible() == [NEW_CHAT] * 3)
    assert [run.question.text for run in telegram.runs] == ["/new@other_bot"]


def test_someone_who_is_not_allowed_resets_nothing(slack):
    update(slack.connector, allowed_actors=["someone-else"])
    slack.say("new chat")
    assert (slack.visible(), Conversation.objects.filter(connector=slack.connector).count()) == ([], 0)
