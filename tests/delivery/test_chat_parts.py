import json
import re
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models import F

from apps.conversations.actions import set_revoked
from apps.delivery.actions import redeliver
from apps.delivery.models import DeliveryPart
from tests.support.cast import update
from tests.support.chat import KINDS, POST, SIZES
from tests.support.chat_server import BadGateway, Hangup, Hold, Refuse, Throttle
from tests.support.provider import Call
from tests.support.telegram import GROUP, covered
from tests.support.waiting import eventually

CODE = "\n".join(f"    if rows[{n}] < limit and tag == '@app_{n}':  # List<T> 🐍" for n in range(450))
PROSE = "\n\n".join(
    f"Step {n} 👩‍👩‍👧‍👦 costs $5 or $10, says @someone to <!channel>, <@U123> and <at>All</at> @here. "
    + "Très bien. " * 9
    + "Done."
    for n in range(40)
)
LONG_ANSWER = f"{PROSE}\n\n```python\n{CODE}\n```\n\n{PROSE}"


@pytest.fixture
def buffered(install):
    return lambda kind: install(kind, streaming_enabled=False)


def ask_for_three_parts(bot, provider):
    parts = [letter * SIZES[bot.kind] for letter in "abc"]
    provider.script("\n\n".join(parts))
    bot.say()
    return parts


def test_a_long_answer_with_code_emoji_and_mentions_arrives_whole(bot, provider):
    assert len(LONG_ANSWER) > 40_000
    provider.script(*re.findall(r"(?s).{1,500}", LONG_ANSWER))
    bot.say()
    messages = bot.settled()
    if bot.kind == "telegram":
        code = [
            covered(one, entity)
            for one in bot.messages
            for entity in one["entities"]
            if entity["type"] == "pre"
        ]
    else:
        code = [found for text in messages for found in re.findall(r"(?s)```python\n(.*?)\n```", text)]
    assert len(code) > 1
    assert "\n".join(code) == CODE

    def words(text):
        return re.sub("```(python)?|[\u200b\u2060]", "", text).replace("&lt;", "<").split()

    assert words("\n".join(messages)) == words(LONG_ANSWER)
    assert list(
        DeliveryPart.objects.filter(delivery__in=bot.deliveries).values_list("status", "content")
    ) == [("sent", None)] * len(messages)


def test_a_throttled_part_waits_and_no_earlier_part_is_sent_again(buffered, provider):
    expected = {}
    for bot in map(buffered, KINDS):
        bot.on(POST[bot.kind], None, Throttle(1))
        expected[bot] = ask_for_three_parts(bot, provider)
        eventually(lambda: len(provider.requests) == len(expected))
    for bot, parts in expected.items():
        assert bot.settled() == parts
        assert len(bot.sent(POST[bot.kind])) == 4


@pytest.mark.parametrize("streaming", [False, True], ids=["in the DM", "in a thread"])
def test_a_slack_post_whose_response_was_lost_is_found_and_not_repeated(install, provider, streaming):
    slack = install("slack", streaming_enabled=streaming)
    slack.on("chat.postMessage", None, None, Hangup(applied=True))
    parts = ask_for_three_parts(slack, provider)
    assert slack.settled() == parts
    assert len(slack.sent("chat.postMessage")) == 3
    assert {bool(message["thread_ts"]) for message in slack.messages.values()} == {streaming}


def test_a_slack_post_is_repeated_only_after_history_has_had_time_to_show_it(buffered, provider):
    slack = buffered("slack")
    slack.on("chat.postMessage", BadGateway(applied=False))
    provider.script("Tea")
    slack.say()
    eventually(slack.deliveries.filter(error__contains="may still appear").exists)
    assert slack.methods() == ["users.info", "chat.postMessage", "conversations.history"]
    DeliveryPart.objects.filter(delivery__in=slack.deliveries).update(
        reserved_at=F("reserved_at") - timedelta(seconds=15)
    )
    slack.deliveries.update(due_at=F("created_at"))
    assert slack.settled() == ["Tea"]


def test_a_slack_post_that_cannot_be_looked_up_is_left_to_an_operator(buffered, provider):
    slack = buffered("slack")
    slack.scopes.remove("im:history")
    slack.on("chat.postMessage", None, Hangup(applied=False))
    first, second, third = ask_for_three_parts(slack, provider)
    assert slack.settled() == [first, third]
    delivery = slack.deliveries.get()
    assert (delivery.status, delivery.error[:27]) == ("failed", "Part 2 may not have arrived")
    redeliver(delivery)
    assert slack.settled() == [first, third, second]


def test_losing_the_database_during_a_post_does_not_repeat_it(stack, buffered, provider):
    telegram, hold = buffered("telegram"), Hold(applied=True)
    telegram.on("sendMessage", hold)
    provider.script("Tea")
    telegram.say()
    assert hold.reached.wait(30)
    # The lease's renewal waits for this lock, and loses its connection there.
    with transaction.atomic(), connection.cursor() as cursor:
        telegram.deliveries.update(claimed_until=F("created_at"))
        eventually(
            lambda: cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_locks "
                "WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            ).fetchall()
        )
    eventually(lambda: "Cannot renew a delivery's lease" in stack.worker.output())
    hold.opened.set()
    assert telegram.settled() == ["Tea"]
    assert telegram.deliveries.get().tries == 1


def test_delivering_a_delivered_answer_again_sends_it_again(buffered, provider):
    slack = buffered("slack")
    provider.script("Tea")
    slack.say()
    slack.settled()
    redeliver(slack.deliveries.get())
    assert slack.settled() == ["Tea", "Tea"]


def test_disclosure_is_judged_again_before_each_part(buffered, provider):
    slack, hold = buffered("slack"), Hold(applied=True)
    slack.on("chat.postMessage", hold)
    parts = ask_for_three_parts(slack, provider)
    assert hold.reached.wait(30)
    set_revoked(slack.runs.get().conversation_id, revoked=True)
    hold.opened.set()
    assert slack.settled() == parts[:1]
    assert slack.deliveries.get().status == "withheld"


def test_a_refusal_fails_the_delivery_and_quotes_no_text_or_token(stack, buffered, provider):
    telegram = buffered("telegram")
    telegram.on("sendMessage", Refuse('bot was blocked by the user "private words"', 403))
    provider.script("Tea")
    telegram.say()
    assert telegram.settled() == []
    assert telegram.deliveries.values_list("status", "error").get() == (
        "failed",
        "Telegram refused the request: bot was blocked by the user.",
    )
    assert telegram.credentials["bot_token"] not in stack.logs()


def test_an_answer_waits_for_a_bad_token_to_be_replaced(buffered, provider):
    slack = buffered("slack")
    update(slack.connector, credentials={**slack.credentials, "bot_token": "xoxb-revoked"})
    provider.script("Tea")
    slack.say()
    eventually(slack.deliveries.filter(error__contains="invalid_auth").exists)
    update(slack.connector, credentials={**slack.credentials, "bot_token": f" {slack.bot_token}\r\n"})
    assert slack.settled() == ["Tea"]


def test_teams_signs_in_again_when_its_token_is_refused(buffered, provider):
    teams = buffered("teams")
    provider.respond = lambda body: ["Tea"]
    for asked in (1, 2):
        teams.say()
        teams.settled(asked)
    assert len(teams.tokens) == 1
    teams.tokens.clear()
    teams.say()
    assert teams.settled(3) == ["Tea"] * 3


def test_markup_that_slack_refuses_is_sent_as_plain_text(buffered, provider):
    slack = buffered("slack")
    slack.on("chat.postMessage", Refuse("msg_blocks_too_many"))
    provider.script("# a < b & c")
    slack.say()
    assert slack.settled() == ["# a < b & c"]
    assert slack.sent("chat.postMessage")[1]["text"] == "# a &lt; b &amp; c"


def test_links_that_telegram_refuses_do_not_cost_the_message(buffered, provider):
    telegram = buffered("telegram")
    provider.script(f"See [this](https://example.com/{'x' * 10_000}) and `@decorator`.")
    telegram.say()
    assert telegram.settled() == ["See this and @decorator."]


def test_an_answer_follows_a_group_that_became_a_supergroup(buffered, provider):
    telegram = buffered("telegram")
    telegram.moved[GROUP] = GROUP - 1
    provider.script("Tea")
    telegram.say_in_group()
    assert telegram.settled() == ["Tea"]
    assert telegram.messages[0]["chat_id"] == GROUP - 1


def test_an_envelope_arrives_exact(telegram, agent, provider):
    update(agent, reply_schema={"type": "object"})
    provider.script(r'{"note": "*a* \"b\" ```"}')
    telegram.say()
    assert json.loads(*telegram.settled()) == {"note": '*a* "b" ```'}


def test_a_wait_for_approval_is_announced_once(slack, provider, source):
    update(source, approval_required=["refund"])
    provider.script(Call("refund"))
    slack.say()
    eventually(slack.deliveries.filter(status="delivered").exists)
    assert slack.visible() == ["I need an operator's approval to go on. I will answer once they decide."]


@pytest.mark.parametrize(
    ("settings", "where", "progress", "streamed"),
    [
        ({"streaming_scope": "direct"}, "im", True, True),
        ({"streaming_scope": "direct"}, "mpim", False, False),
        ({"streaming_scope": "chats"}, "mpim", True, True),
        ({"streaming_scope": "chats"}, "group", False, False),
        ({"progress_enabled": False}, "channel", False, True),
        ({"streaming_enabled": False}, "channel", True, False),
    ],
)
def test_scope_and_the_switches_decide_progress_and_previews(
    install, provider, source, settings, where, progress, streamed
):
    slack = install("slack", **settings)
    update(source, disclosure="everyone")
    provider.script(Call("lookup"))
    provider.script(Call("report_progress", {"text": "Found it", "evidence": ["r1"]}))
    if streamed:
        provider.script(Call("begin_answer"))
    provider.script("Tea")
    slack.say_in_group(where=where)
    assert sorted(slack.settled()) == ["Found it"] * progress + ["Tea"]
    assert bool(slack.sent("chat.startStream")) is streamed
