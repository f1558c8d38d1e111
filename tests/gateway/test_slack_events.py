import pytest

from tests.support.cast import update
from tests.support.chat_server import post
from tests.support.provider import Gate
from tests.support.slack import BOT_USER


@pytest.fixture(autouse=True)
def silent_model(provider):
    provider.respond = lambda body: [Gate()]


def questions(slack):
    return list(slack.runs.values_list("question__text", flat=True))


def test_only_fresh_requests_signed_with_the_secret_are_heard(slack):
    payload = slack.callback(slack.event("Hello"))
    unsigned = post(f"{slack.web_url}/slack/{slack.connector.id}/events", json=payload)
    refused = [
        unsigned,
        slack.deliver(payload, secret="wrong"),
        *(slack.deliver(payload, age=age) for age in (310, -310)),
    ]
    assert [(response.status_code, response.json()["error"]["code"]) for response in refused] == [
        *[(401, "invalid_signature")] * 2,
        *[(401, "stale_timestamp")] * 2,
    ]
    assert not slack.runs


def test_the_url_challenge_is_echoed(slack):
    assert slack.deliver({"type": "url_verification", "challenge": "abc"}).json() == {"challenge": "abc"}


def test_a_malformed_body_is_refused_by_name(slack):
    assert [slack.deliver(body).status_code for body in ("{", "[]", "[" * 100_000)] == [400] * 3
    response = slack.deliver(slack.callback(slack.event("Hello", channel=7)))
    assert response.json()["error"]["message"] == "event.channel is missing or not valid."


def test_a_mention_runs_once_whichever_twin_comes_first(slack):
    """cc-connect#1822: each mention ran the agent twice. openclaw#34834: half of them were lost."""
    for order in (1, -1):
        event = slack.event(f"<@{BOT_USER}>: order {order}", where="channel")
        for twin in [event, slack.twin(event)][::order] * 2:
            assert slack.deliver(slack.callback(twin), **{"X-Slack-Retry-Num": "1"}).status_code == 200
    assert questions(slack) == ["order 1", "order -1"]


def test_an_ignored_twin_does_not_use_up_the_mention(slack):
    event = slack.event("Hello", where="channel")
    slack.deliver(slack.callback(event))
    slack.deliver(slack.callback(slack.twin(event)))
    assert questions(slack) == ["Hello"]


def test_bots_edits_and_chatter_start_no_run(slack):
    slack.say(bot_id="B2")
    slack.say(user=BOT_USER)
    slack.say(subtype="message_changed")
    slack.say(type="reaction_added")
    slack.say(where="channel")
    slack.say(where="channel", thread_ts="1700000000.000001")
    assert not slack.runs
    assert not slack.connector.ignored_messages.exists()


def test_the_agent_follows_a_thread_that_it_is_in(slack):
    thread = {"where": "channel", "thread_ts": slack.say_in_group("First")["ts"]}
    slack.say("Second", user="U2", **thread)
    slack.say("<@U3> what do you think?", **thread)
    slack.say("Third", where="channel", thread_ts="1700000000.000001", parent_user_id=BOT_USER)
    assert list(slack.runs.values_list("question__text", "number")) == [
        ("First", 1),
        ("Second", 2),
        ("Third", 1),
    ]


def test_the_model_reads_what_was_typed(slack):
    slack.say(
        "Is a &lt; b &amp;&amp; &amp;lt;? See <https://example.com/?a=1&amp;b=2|this> or <https://example.org>"
    )
    assert questions(slack) == [
        "Is a < b && &lt;? See [this](https://example.com/?a=1&b=2) or https://example.org"
    ]


def test_an_app_mention_in_a_group_dm_is_in_the_chats_scope(slack):
    update(slack.connector, streaming_scope="chats")
    for where in ("mpim", "channel"):
        payload = slack.callback(slack.twin(slack.event(f"<@{BOT_USER}> Hello", where=where)))
        del payload["authorizations"]
        slack.deliver(payload).raise_for_status()
    assert list(slack.runs.values_list("conversation__scope", "question__text")) == [
        ("chats", "Hello"),
        ("all", "Hello"),
    ]
