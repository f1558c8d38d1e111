"""A connection that does not work says so on its page, in the list and on the overview."""

from apps.connectors.faults import PAUSE_SECONDS
from formation.admin.display import url_of
from tests.console.operators import notices, submit
from tests.support.waiting import eventually


def shown(console, connector, text):
    pages = (url_of(connector), "/admin/connectors/connector/", "/admin/")
    return [text in console.get(page).text for page in pages]


def test_a_wrong_signing_secret_shows_until_a_message_gets_through(console, slack, provider):
    event = slack.callback(slack.event("Hello"))
    assert slack.deliver(event, secret="wrong").status_code == 401
    assert all(shown(console, slack.connector, "wrong signature"))
    findings = notices(console.post(url_of(slack.connector, "diagnose"), follow=True))
    assert any("does not match the connection's “Signing secret”" in finding for finding in findings)
    provider.script("Hi")
    slack.say()
    assert not any(shown(console, slack.connector, "wrong signature"))
    slack.settled()


def test_a_flood_of_refusals_is_one_row_that_is_seldom_written(console, slack):
    event, written = slack.callback(slack.event("Hello")), set()
    for _ in range(10):
        slack.deliver(event, secret="wrong")
        written.add(slack.connector.faults.get().last_at)
    assert len(written) <= 1 + (max(written) - min(written)).total_seconds() / PAUSE_SECONDS
    submit(console, url_of(slack.connector), signing_secret="mended")
    assert not slack.connector.faults.exists()


def test_a_bot_token_that_the_worker_cannot_use_shows_unasked(console, install):
    connector = install("telegram", credentials={"bot_token": "1:revoked"}).connector
    eventually(lambda: all(shown(console, connector, "No messages are received")))


def test_a_request_that_needs_a_capability_names_its_switch_until_that_is_on(console, connector, reader):
    assert reader.post("conversations/list", operation="list_conversations").status_code == 403
    assert "Turn on “List, rename and erase conversations”" in console.get("/admin/").text
    submit(console, url_of(connector), can_rewrite="on")
    assert all(shown(console, connector, "a switch that is off"))
    submit(console, url_of(connector), can_history="on")
    assert not any(shown(console, connector, "a switch that is off"))
