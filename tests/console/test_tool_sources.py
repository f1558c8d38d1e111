"""A tool source's page: its checkboxes and its headers."""

import pytest
from playwright.sync_api import expect

from formation.admin.display import url_of
from tests.console.operators import NOWHERE, form_in, history_of, log_in, open_form, press, submit
from tests.support.cast import update
from tests.support.provider import Gate


def lists(source):
    source.refresh_from_db()
    return source.allowed_tools, source.confirmation_required, source.approval_required


def test_two_tabs_change_only_the_boxes_that_each_touched(console, source, tools):
    tools.behave("two\nlines", str)
    update(source, approval_required=["SHOP_Lookup", "refnud"])
    listing = console.get(url_of(source, "tools")).text
    assert listing.count("Not listed") == 1 and "SHOP_Lookup" not in listing
    first, second, third = (open_form(console, url_of(source)) for _ in range(3))

    first(approval_required=["lookup", "refnud", "refund"], allowed_tools=["lookup", "refund", "refnud"])
    second(
        approval_required=["lookup"],
        confirmation_required=["two%0Alines"],
        allowed_tools=["refund", "two%0Alines"],
    )
    third(name="store")
    assert lists(source) == (["refund"], ["two\nlines"], ["lookup", "refund"])
    assert any("Operator approves, refund: on" in str(entry) for entry in history_of(console, source))
    submit(console, url_of(source), offer_all="on")
    assert lists(source)[0] is None


def test_renaming_a_source_keeps_what_was_stored_under_its_old_name(console, source):
    update(source, approval_required=["shop_refund"])
    console.get(url_of(source, "tools"))
    submit(console, url_of(source), name="store")
    assert lists(source) == (None, [], ["refund"])


def test_stored_names_outlast_a_server_that_is_down_and_a_refused_save(console, source):
    update(source, url=NOWHERE, allowed_tools=["lookup", "refund"], approval_required=["refund"])
    assert "cannot be reached" in console.get(url_of(source, "tools")).text
    refused = submit(console, url_of(source), name="", confirmation_required=["lookup"])
    assert lists(source)[1] == []
    form_in(console, refused, url_of(source))(name="store")
    assert lists(source) == (["lookup", "refund"], ["lookup"], ["refund"])


def test_headers_stay_secret_and_go_to_another_host_only_by_consent(console, agent, tools):
    fields = {
        "name": "shop",
        "url": tools.url,
        "new_headers": " X-Key : hush:hush \r\n\r\n",
        "offer_all": None,
    }
    response = submit(console, "/admin/tools/toolsource/add/", **fields)
    source = agent.tool_sources.get()
    assert (source.headers, source.allowed_tools) == ({"X-Key": "hush:hush"}, [])
    assert "hush" not in response.text and "Headers are stored" in response.text
    refused = submit(console, url_of(source), new_headers="hush, with no name")
    assert list(refused.context["adminform"].form.errors) == ["new_headers"] and "hush" not in refused.text

    submit(console, url_of(source), url=f"{tools.url}/v2")
    assert list(submit(console, url_of(source), url="http://x:y").context["adminform"].form.errors) == ["url"]
    asked = submit(console, url_of(source), url=NOWHERE)
    source.refresh_from_db()
    assert f"would go to {NOWHERE}" in asked.text and source.url == f"{tools.url}/v2"
    form_in(console, asked, url_of(source))(send_stored="on")
    source.refresh_from_db()
    assert (source.url, source.headers) == (NOWHERE, {"X-Key": "hush:hush"})
    assert "None are stored" in submit(console, url_of(source), url=tools.url, drop_headers="on").text


def test_a_listed_person_who_could_never_match_is_refused(console, source, connector, telegram):
    on_telegram, in_app = (f"people_{each.pk}" for each in (telegram.connector, connector))
    for mistake in ({on_telegram: "@myname"}, {on_telegram: "*"}, {in_app: "*"}):
        assert "can never match" in submit(console, url_of(source), disclosure="listed", **mistake).text
    submit(console, url_of(source), disclosure="listed", **{on_telegram: "42", in_app: "@myname"})
    source.refresh_from_db()
    assert {actor["actor_id"] for actor in source.actors} == {"42", "@myname"}


@pytest.fixture
def box(page):
    return lambda tool, label: page.get_by_role("group", name=tool, exact=True).get_by_label(label)


def save(page):
    press(page, "Save")
    expect(page.get_by_text("Saved “shop”.")).to_be_visible()


def test_a_tool_that_the_page_never_showed_is_not_offered(page, box, operator, source, tools):
    update(source, approval_required=["refund"])
    log_in(page, operator)
    page.goto(url_of(source))
    expect(box("lookup", "Offered")).to_be_checked()
    tools.behave("wipe", str)
    update(source, confirmation_required=["wipe"])
    page.request.get(url_of(source, "tools"))
    page.get_by_label("Offer every tool").uncheck()
    save(page)
    assert lists(source) == (["lookup", "refund"], ["wipe"], ["refund"])


def test_a_late_listing_offers_nothing_and_loses_no_guard_and_the_stray_is_mended(
    page, box, console, operator, source, tools
):
    log_in(page, operator)
    page.request.get(url_of(source, "tools"))
    tools.forget("refund")
    tools.behave("pay_back", str)
    tools.listing_gate = Gate()
    page.goto(url_of(source))
    page.get_by_label("Offer every tool").uncheck()
    box("refund", "Operator approves").check()
    tools.listing_gate.open()
    expect(box("pay_back", "Offered")).not_to_be_checked()
    save(page)
    assert lists(source) == (["lookup", "refund"], [], ["refund"])

    page.goto("/admin/")
    expect(page.get_by_text("is required for “refund”")).to_be_visible()
    page.get_by_role("link", name="Mend it").click()
    expect(page.get_by_text("Asking the server")).to_have_count(0)
    expect(page.get_by_text("only its read-only tools are offered")).to_be_visible()
    box("pay_back", "Operator approves").check()
    box("refund", "Operator approves").uncheck()
    save(page)
    assert lists(source)[2] == ["pay_back"]
    assert "held back" not in console.get("/admin/").text


def test_a_box_ticked_while_the_server_is_slow_is_kept(page, box, operator, source, tools):
    update(source, approval_required=["refund", "cancel_order_" + "x" * 60])
    tools.listing_gate = Gate()
    log_in(page, operator)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(url_of(source))
    box("refund", "Reader confirms").check()
    tools.listing_gate.open()
    box("lookup", "Offered").uncheck()
    expect(page.get_by_label("Offer every tool")).not_to_be_checked()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    save(page)
    stored = ["refund", "cancel_order_" + "x" * 60]
    assert lists(source) == (stored, ["refund"], stored)
