"""The playground on a bad link, in many tabs and on a small screen."""

from playwright.sync_api import expect

from apps.conversations.models import Run
from apps.runtime.actions import erase_conversation
from formation.admin.display import url_of
from tests.console.chatting import box, expect_runs, expect_texts, say
from tests.console.operators import press
from tests.support.cast import update

PROXY = "**/admin/playground/*/*/"


def intercept_sends(page, handle):
    page.route(
        PROXY,
        lambda route: (
            handle(route) if route.request.post_data_json["operation"] == "send" else route.fallback()
        ),
    )


def test_a_message_whose_response_is_lost_keeps_its_id(playground, provider, agent):
    page = playground
    provider.respond = lambda body: ["Yes"]
    # A feed that says nothing, so that the page cannot tell that the message arrived.
    page.route_web_socket("**/live/**", lambda socket: None)
    page.reload()
    expect(page.locator(".welcome")).to_be_visible()
    # The client does not retry a 429, which spares the test its backoff.
    intercept_sends(page, lambda route: (route.fetch(), route.fulfill(status=429)))
    for _ in range(2):
        with page.expect_response(lambda response: response.status == 429):
            say(page, "Once")
        expect(page.locator("#problem")).to_contain_text("Your message is kept")
        expect(box(page)).to_have_value("Once")
    assert Run.objects.filter(agent=agent).count() == 1
    page.reload()
    expect(page.locator(".message .text").first).to_have_text("Once")
    expect(box(page)).to_have_value("")


def test_an_unsent_message_and_a_draft_stay_apart_and_outlast_a_reload(playground, provider, agent):
    page = playground
    provider.respond = lambda body: ["Yes"]
    held = []
    intercept_sends(page, held.append)
    say(page, "Unsent")
    box(page).fill("Typed since")
    expect(page.locator("#unsent")).to_contain_text("Sending…")
    held[0].fulfill(status=429)
    expect(page.locator("#unsent")).to_contain_text("Not sentUnsent")
    page.unroute(PROXY)
    page.reload()
    press(page, "Send again")
    expect_texts(page, "Unsent", "Yes")
    expect(box(page)).to_have_value("Typed since")
    expect(page.locator("#unsent li")).to_have_count(0)

    update(agent, enabled=False)
    expect(page.locator("#problem")).to_contain_text("This agent is disabled")
    expect_texts(page)
    update(agent, enabled=True)
    expect(page.locator("#problem")).to_be_hidden()
    expect_runs(page, "completed")


def test_no_text_outlasts_an_erasure_a_revocation_or_the_login(playground, provider, connector):
    page = playground
    provider.respond = lambda body: ["Yes"]

    def ask_then(end):
        page.get_by_role("link", name="New chat").click()
        say(page, "Private")
        expect_runs(page, "completed")
        expect(page.locator("#chat-list [aria-current]")).to_have_text("Private")
        end(connector.conversations.latest("created_at"))
        expect(page.locator("main")).not_to_contain_text("Private")

    ask_then(lambda conversation: erase_conversation(conversation.pk))
    ask_then(lambda conversation: update(conversation, revoked=True))
    expect(page.locator("#problem")).to_contain_text("revoked")
    expect(page.locator("#link-state")).to_have_text("Closed")
    other_tab = page.context.new_page()
    other_tab.goto(url_of(connector))
    ask_then(lambda _: press(other_tab, "Log out"))
    expect(page.locator("#problem")).to_contain_text("logged out")
    expect(page.locator("#link-state")).to_have_text("Closed")


def test_six_open_playgrounds_leave_the_admin_usable_and_the_box_fits_a_small_screen(playground, provider):
    tabs = [playground.context.new_page() for _ in range(5)]
    for tab in tabs:
        tab.goto(playground.url)
    for tab in (playground, *tabs):
        expect(tab.locator("#link-state")).to_have_text("Live")
    provider.script("Yes")
    say(playground, "Hello?")
    expect_texts(tabs[-1], "Hello?", "Yes")
    for width, height in ((844, 390), (667, 375), (320, 568)):
        playground.set_viewport_size({"width": width, "height": height})
        expect(box(playground)).to_be_in_viewport(ratio=1)
        assert playground.evaluate("document.documentElement.scrollWidth") == width
