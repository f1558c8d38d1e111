"""Back, a second tab, a login that ends and a phone."""

from playwright.sync_api import expect

from apps.agents.actions import end_sessions
from apps.runtime.actions import erase_conversation
from formation.admin.display import url_of
from tests.console.operators import furnish, history_of, log_in, press
from tests.support.cast import update


def test_back_shows_what_is_true_and_keeps_what_was_typed(page, console, operator, agent, connector):
    log_in(page, operator)
    update(connector, streaming_enabled=False)
    page.goto(url_of(connector))
    page.get_by_label("Name", exact=True).fill("Renamed")
    page.goto(url_of(agent))
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()
    page.go_back()
    expect(page.get_by_label("Name", exact=True)).to_have_value("Renamed")
    press(page, "Save")
    expect(page.get_by_text("Saved “Renamed”.")).to_be_visible()
    assert [change for _, change in history_of(console, connector)] == ["Stream answers: on", "Name set"]

    page.goto("/admin/conversations/run/")
    page.get_by_label("Status").select_option("failed")
    page.wait_for_url("**status=failed**")
    page.go_back()
    expect(page.get_by_label("Status")).to_have_value("")
    # Playwright turns the back/forward cache off, so this is what a page is told when it comes out of that.
    with page.expect_navigation():
        page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")

    page.goto(url_of(agent))
    page.get_by_label("Instructions").fill("Rhyme.")
    page.get_by_role("link", name="Save and try it").click()
    page.wait_for_url("**/playground/**")
    agent.refresh_from_db()
    assert agent.instructions == "Rhyme."


def test_an_approval_outlasts_back_and_a_rename_in_another_tab(page, operator, source):
    log_in(page, operator)
    stale = page.context.new_page()
    for tab in (stale, page):
        tab.goto(url_of(source))
        expect(tab.get_by_text("Asking the server")).to_have_count(0)
    approves = page.get_by_role("group", name="refund").get_by_label("Operator approves")
    approves.check()
    page.goto("/admin/")
    page.go_back()
    expect(approves).to_be_checked()
    stale.get_by_label("Name", exact=True).fill("Renamed")
    for tab in (page, stale):
        press(tab, "Save")
        expect(tab.get_by_text("Saved “")).to_be_visible()
    source.refresh_from_db()
    assert (source.name, source.approval_required) == ("Renamed", ["refund"])


def test_a_new_connection_keeps_its_url_and_is_checked_as_it_was_typed(page, operator, agent, chat_fakes):
    log_in(page, operator)
    page.goto("/admin/connectors/connector/add/?kind=teams")
    pasted = page.locator("#intake-url").inner_text()
    page.reload()
    page.goto("/admin/")
    page.go_back()
    page.get_by_label("Name", exact=True).fill("Bot")
    page.get_by_label("Allowed people").fill("29:ada")
    press(page, "Save")
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    for tab in ("Your own app", "Microsoft Teams"):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.locator(".tabs [aria-current]")).to_have_text(tab)
        expect(page.get_by_label("Name", exact=True)).to_have_value("Bot")
    expect(page.get_by_label("Allowed people")).to_have_value("29:ada")
    credentials = chat_fakes.teams.install().credentials
    for name, value in {**credentials, "app_password": "mistyped"}.items():
        page.locator(f"[name={name}]").fill(value)
    press(page, "Save")
    expect(page.locator("#intake-url")).to_have_text(pasted)
    page.get_by_label("App password").fill(credentials["app_password"])
    press(page, "Save and check connection")
    expect(page.get_by_text("Microsoft accepts “App id” and “App password”.")).to_be_visible()


def test_a_save_after_the_login_has_ended_loses_nothing(page, operator, agent):
    log_in(page, operator)
    page.goto(url_of(agent))
    page.get_by_label("Instructions").fill("Typed at length")
    end_sessions(operator)
    press(page, "Save")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    log_in(page, operator)
    page.goto(page.locator("[name=next]").input_value())
    expect(page.get_by_text("Your login had ended")).to_be_visible()
    expect(page.get_by_label("Instructions")).to_have_value("Typed at length")
    update(agent, instructions="Theirs")
    press(page, "Save")
    expect(page.locator(".errorlist")).to_contain_text("Theirs")

    # As a login in another tab does.
    page.context.add_cookies([{"name": "csrftoken", "value": "n" * 32, "domain": "127.0.0.1", "path": "/"}])
    press(page, "Save")
    page.get_by_role("link", name="Return to the page").click()
    expect(page.get_by_label("Instructions")).to_have_value("Typed at length")
    press(page, "Save")
    expect(page.get_by_text("Saved “")).to_be_visible()


def test_an_open_run_does_not_outlive_its_disclosure_the_login_or_its_conversation(page, operator, agent):
    rows = furnish(agent, operator, "Private words")
    log_in(page, operator)
    page.goto(url_of(rows.run))
    update(rows.conversation, revoked=True)
    expect(page.get_by_text("Only operators can read this.")).to_be_visible()
    end_sessions(operator)
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    log_in(page, operator)
    page.goto(url_of(rows.run))
    erase_conversation(rows.conversation.pk)
    expect(page.locator("main")).to_have_text(
        "This conversation was erased, or you no longer have access to it."
    )


def test_long_names_fit_a_phone_and_rows_keep_their_labels(page, operator, agent):
    update(agent, name="W" * 200)
    rows = furnish(agent, operator, "W" * 100)
    log_in(page, operator)
    page.set_viewport_size({"width": 375, "height": 700})
    for url in (
        "/admin/",
        url_of(agent),
        url_of(rows.toolsource),
        url_of(rows.run),
        "/admin/conversations/run/",
    ):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, url
    label = page.locator("td.field-took").evaluate("cell => getComputedStyle(cell, '::before').content")
    assert label == '"Took "'

    update(agent, name="Assistant")
    rows.run.messages.filter(kind="reply").update(rating="down", rating_comment="It was the wrong order " * 3)
    page.set_viewport_size({"width": 1280, "height": 700})
    page.reload()
    assert page.locator(".scroll").evaluate("list => list.scrollWidth - list.clientWidth") == 0
    assert page.locator(".field-asked").bounding_box()["width"] > 250
