"""What operators see of capabilities, ratings and confirmations."""

from django.utils.html import escape

from apps.conversations.models import Input
from formation.admin.display import url_of
from tests.console.operators import furnish, history_of, open_form, submit
from tests.support.cast import update
from tests.support.ledger import ask

TEXT = "<b>Wrong</b> order"


def test_a_capability_is_switched_without_touching_the_others(console, connector):
    update(connector, capabilities=["rewrite"])
    stale = open_form(console, url_of(connector))
    submit(console, url_of(connector), can_rewrite=None, can_confirm="on")
    stale(can_history="on")
    connector.refresh_from_db()
    assert connector.capabilities == ["history", "confirm"]
    assert history_of(console, connector)[-1][1] == "List, rename and erase conversations: on"


def test_a_chat_platform_is_offered_only_its_own_capabilities(console, slack):
    submit(console, url_of(slack.connector), can_confirm="on", can_history="on")
    slack.connector.refresh_from_db()
    assert slack.connector.capabilities == ["confirm"]


def test_runs_are_filtered_by_rating_and_show_their_comments(console, agent, operator):
    disliked, liked, unrated = (furnish(agent, operator, "words").run for _ in range(3))
    disliked.messages.filter(kind="reply").update(rating="down", rating_comment=TEXT)
    liked.messages.filter(kind="reply").update(rating="up")
    runs = "/admin/conversations/run/"
    assert list(console.get(runs).context["cl"].result_list) == [unrated, liked, disliked]
    listing = console.get(f"{runs}?rating=down")
    assert list(listing.context["cl"].result_list) == [disliked]
    for page in (listing, console.get(url_of(disliked))):
        assert escape(TEXT) in page.text and TEXT not in page.text


def test_a_confirmation_is_shown_on_its_run_with_no_way_to_decide_it(console, agent, operator):
    rows = furnish(agent, operator, "words")
    update(rows.approval, status="denied")
    update(rows.call, tool=TEXT, arguments={"note": TEXT})
    asked = ask(Input, rows.call, kind="confirmation", answerer="reader")
    page = console.get(url_of(rows.run)).text
    assert f"Confirmation of <code>{escape(TEXT)}</code>" in page and TEXT not in page
    assert "Only words can decide" in page and f"{asked.pk}/" not in page

    update(rows.run, status="waiting_input")
    for page in (url_of(rows.run), "/admin/conversations/run/?status=waiting_input"):
        shown = console.get(page).text
        assert "Waiting for confirmation" in shown and "Waiting for approval" not in shown
    update(asked, status="approved")
    update(rows.approval, status="pending")
    assert "Waiting for approval" in console.get("/admin/conversations/run/").text
