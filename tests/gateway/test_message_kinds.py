"""Tables, alerts, forwards and rich messages are read. A kind that is not known gets a notice."""

import json

import pytest

from apps.connectors.chat.files import UNKNOWN_KIND
from apps.connectors.slack.messages import SlackMessage
from apps.connectors.telegram.messages import Content
from apps.delivery.wording import NOTHING_TO_READ
from tests.support.cast import update
from tests.support.telegram import GROUP, USERNAME
from tests.support.waiting import eventually


def typed(*elements):
    elements = [{"type": "text", "text": one} if isinstance(one, str) else one for one in elements]
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


def raw(text):
    return {"type": "raw_text", "text": text}


def mrkdwn(text):
    return {"type": "mrkdwn", "text": text}


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


TABLE = {
    "type": "table",
    "rows": [
        [typed("Item"), raw("Note"), raw("Cost")],
        [raw("R&amp;D <b>"), None, {"type": "raw_number", "value": 0}],
        [raw("a|b\nc"), typed({"type": "link", "url": "https://a.example/?b&c", "text": "bill"}), raw("7")],
    ],
}
AS_READ = (
    "| Item | Note | Cost |\n| --- | --- | --- |\n| R&amp;D <b> |  | 0 |\n"
    "| a\\|b<br>c | [bill](https://a.example/?b&c) | 7 |"
)
PASTED = {"fallback": "[no preview available]", "blocks": [TABLE]}
ALERT = [
    {"type": "header", "text": {"type": "plain_text", "text": "Disk full"}},
    {"type": "divider"},
    {"type": "section", "text": mrkdwn("On db1"), "fields": [mrkdwn("*Used*\n99%")]},
    {"type": "actions", "elements": [{"type": "button", "text": raw("Open"), "url": "https://a.example"}]},
]
ALERT_AS_READ = "Disk full\nOn db1\n*Used*\n99%\n[Open](https://a.example)"


@pytest.mark.parametrize(
    ("message", "read"),
    [
        ({"text": "*Sum* it", "blocks": [typed("Sum it"), TABLE]}, f"*Sum* it\n{AS_READ}"),
        ({"blocks": [typed("Ask ", {"type": "user", "user_id": "U2"})]}, "Ask @Bo"),
        ({"bot_id": "B1", "text": "Alert", "blocks": ALERT}, f"Alert\n{ALERT_AS_READ}"),
        ({"bot_id": "B1", "text": "Alert", "blocks": [typed("Disk full")]}, "Alert\nDisk full"),
        ({"attachments": [{"fallback": "Alert", "blocks": ALERT}]}, ALERT_AS_READ),
        (
            {
                "attachments": [
                    {"pretext": "Firing", "fields": [{"title": "Free", "value": 0}], "footer": "Prod"}
                ]
            },
            "Firing\nFree: 0\nProd",
        ),
        (
            {
                "attachments": [
                    {"is_share": True, "author_name": "Bo", "text": "_Hi_", "blocks": [typed("Hi")]}
                ]
            },
            "> Bo: _Hi_",
        ),
        (
            {"attachments": [{"is_share": True, "message_blocks": [{"message": {"blocks": ALERT[:1]}}]}]},
            "> Disk full",
        ),
        (
            {"attachments": [{"is_share": True, "fallback": "[May 1]", "files": [{"name": "a.log"}]}]},
            "(A file that you cannot see: `a.log`)",
        ),
        ({"blocks": [{"type": "new", "title": raw("Plan")}, {"rows": [7, []]}, 7, {"type": []}]}, "Plan"),
    ],
)
def test_what_a_message_in_a_slack_thread_says(message, read):
    assert SlackMessage.model_validate(message).in_full({"U2": "Bo"}) == read


@pytest.mark.parametrize(
    ("block", "read"),
    [
        ({"type": "heading", "size": 2, "text": {"type": "bold", "text": "Plan"}}, "## Plan"),
        (
            paragraph("See ", {"type": "url", "text": "it", "url": "https://a.example"}),
            "See [it](https://a.example)",
        ),
        (paragraph({"type": "strikethrough", "text": "5"}, {"alternative_text": "👍"}), "~~5~~👍"),
        ({"type": "pre", "language": "sh", "text": "ls\npwd"}, "```sh\nls\npwd\n```"),
        ({"type": "mathematical_expression", "expression": "x^2"}, "$$x^2$$"),
        ({"type": "blockquote", "blocks": [paragraph("No")], "credit": "Bo"}, "> No\n> \n> Bo"),
        ({"type": "details", "summary": "More", "blocks": [paragraph("Here")]}, "More\n\nHere"),
        (
            {"type": "list", "items": [{"label": "1.", "has_checkbox": True, "blocks": [paragraph("Pay")]}]},
            "1. [ ] Pay",
        ),
        (
            {
                "type": "table",
                "cells": [[{"text": "A", "rowspan": 2}, {"text": "B", "colspan": 2}], [{}, {"text": "C"}]],
            },
            "| A | B |  |\n| --- | --- | --- |\n|  |  | C |",
        ),
        ({"type": "new", "text": ["Still ", {"type": "newer", "text": "read"}, 7]}, "Still read"),
    ],
)
def test_what_a_telegram_rich_message_says(block, read):
    assert Content.model_validate({"rich_message": {"blocks": [block]}}).words() == read


def test_the_model_gets_tables_forwards_and_rich_messages_with_their_files(slack, telegram, provider):
    provider.respond = lambda body: ["Tea"]
    for bot in (slack, telegram):
        update(bot.connector, capabilities=["attachments"], streaming_enabled=False)
    file = slack.file(slack.keep(b"failed at line 7"), "build.log") | {
        "url_private_download": "http://127.0.0.1:1/"
    }
    forward = {"is_share": True, "author_name": "Bo", "blocks": ALERT[:1], "files": [file]}
    preview = {"is_app_unfurl": True, "blocks": [typed("A link's preview")]}
    slack.say("Sum it", blocks=[typed("Sum it")], attachments=[PASTED, forward, preview])
    assert slack.settled() == ["Tea"]
    asked = provider.requests[-1]["messages"][-1]["content"]
    assert f"Sum it\n\n{AS_READ}\n\n[Quoted" in asked and asked.endswith("> Bo: Disk full")
    assert "failed at line 7" in asked

    document = {"file_id": telegram.keep(b"failed at line 8"), "file_name": "build.log"}
    blocks = [
        paragraph({"type": "mention", "text": f"@{USERNAME}", "username": USERNAME}, " why?"),
        {"type": "document", "document": document, "caption": {"text": "The log"}},
    ]
    telegram.say(None, chat=GROUP, rich_message={"blocks": [paragraph("Not for the bot")]})
    telegram.say(None, chat=GROUP, rich_message={"blocks": blocks})
    assert telegram.settled() == ["Tea"]
    assert telegram.runs.get().question.text == "why?\n\nThe log"
    assert "failed at line 8" in json.dumps(provider.requests[-1])


def test_a_kind_that_is_not_known_gets_a_notice_and_the_platforms_own_notices_get_none(
    slack, telegram, teams
):
    slack.say("Ada did something new", subtype="hologram")
    slack.say("", attachments=[{"blocks": [{"type": "hologram"}]}])
    slack.say_in_group("has joined the channel", subtype="channel_join")
    slack.say("Ada did something new", subtype="hologram", where="channel")
    telegram.say(None, hologram={"id": 1})
    telegram.say(None, hologram={"id": 1}, chat=GROUP)
    for field in ("new_chat_members", "forum_topic_created", "write_access_allowed"):
        telegram.say(None, **{field: {}})
    teams.say(None, attachments=[{"contentType": "application/vnd.microsoft.card.adaptive", "content": {}}])
    teams.say(None, type="conversationUpdate", membersAdded=[{"id": "29:1"}])

    notice = f"I could not read {{}}. {UNKNOWN_KIND}\n\n{NOTHING_TO_READ}".format
    eventually(lambda: not any(bot.deliveries.filter(status="pending") for bot in (slack, teams, telegram)))
    assert slack.visible() == [NOTHING_TO_READ, notice("`hologram`")]
    assert (telegram.visible(), teams.visible()) == ([notice("message")], [notice("`card`")])
    assert not (slack.runs or telegram.runs or teams.runs)
