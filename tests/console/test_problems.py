"""A connection that does not work says so on its page, in the list and on the overview."""

from datetime import timedelta

from django.utils import timezone

from apps.connectors.faults import PAUSE_SECONDS
from formation.admin.display import url_of
from tests.console.operators import furnish, notices, submit
from tests.support.api import Operator
from tests.support.cast import update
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


def test_a_signing_secret_is_not_verified_until_a_request_matches_it(console, slack, settings):
    settings.FORMATION_PUBLIC_URL = "https://agents.example"
    connector, greeting = slack.connector, {"type": "url_verification", "challenge": "c"}

    def standing():
        page = console.post(url_of(connector, "diagnose"), follow=True)
        listed = console.get("/admin/connectors/connector/").text
        levels = {finding.level_tag for finding in page.context["messages"]}
        return levels, "has matched “Signing secret” yet" in page.text, "Not verified" in listed

    unverified, verified = ({"success", "warning"}, True, True), ({"success"}, False, False)
    assert standing() == unverified
    slack.deliver(greeting, secret="wrong")
    assert "error" in standing()[0]
    slack.deliver(greeting).raise_for_status()
    assert standing() == verified
    submit(console, url_of(connector), **slack.credentials)
    assert standing() == verified
    submit(console, url_of(connector), signing_secret="mistyped")
    assert standing() == unverified


def test_a_wrong_signature_outlasts_whatever_does_not_mend_it(console, slack):
    connector = slack.connector
    conversation = connector.conversations.create(key="D1", audience="shared")
    slack.deliver({}, secret="wrong")
    submit(console, url_of(connector), bot_token="xoxb-new")
    submit(console, url_of(connector), signing_secret=slack.credentials["signing_secret"])
    route = f"/api/agents/{connector.agent.slug}/connectors/{connector.pk}"
    Operator(connector.agent).ok("PATCH", route, {"bot_token": "xoxb-newer"})
    update(conversation, updated_at=timezone.now())
    assert all(shown(console, connector, "wrong signature"))
    Operator(connector.agent).ok("PATCH", route, {"signing_secret": "mended"})
    assert not connector.faults.exists()


def test_failed_deliveries_give_their_latest_cause(console, agent, operator):
    rows, now = furnish(agent, operator, "The middle"), timezone.now()
    for hours, error in ((-1, "Zero"), (1, "An outage")):
        at = now + timedelta(hours=hours)
        rows.conversation.deliveries.create(
            run=rows.run, kind="run_failed", status="failed", error=error, give_up_at=now, finished_at=at
        )
    (problem,) = console.get("/admin/").context["problems"]
    assert (problem.title, problem.detail) == ("3 failed deliveries", "The latest: An outage")


def test_the_overview_names_a_source_at_which_nobody_can_sign_in(console, source):
    update(source, auth="per_actor", sign_in_problem="It refused <Formation>.")
    page = console.get("/admin/").text
    assert url_of(source) in page and "It refused &lt;Formation&gt;." in page
    update(source, enabled=False)
    assert "It refused" not in console.get("/admin/").text
