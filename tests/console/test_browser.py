import re

from playwright.sync_api import expect

from apps.agents.models import Agent
from apps.runtime.actions import erase_conversation
from formation.admin.display import url_of
from tests.console.operators import furnish, log_in, make_operator, press
from tests.support.cast import unique, update
from tests.support.chatting import answer, say
from tests.support.provider import Call, Cut, Gate, Tokens
from tests.support.waiting import eventually

SCRIPT = '"><script id="injected">alert(1)</script><img id="injected" src=x>'


def test_from_login_to_an_answer_that_streams_and_survives_a_reload(page, provider):
    root, name = make_operator(is_superuser=True), unique("Shop")
    root.set_password("a long password")
    root.save()
    page.goto("/admin/agents/languagemodel/add/")
    page.get_by_label("Username").fill(root.username)
    page.get_by_label("Password").fill("a long password")
    press(page, "Log in")

    pasted = {
        "Name": name,
        "Model": "fake-1",
        "Base URL": f" {provider.url}/ ",
        "API key": f"{provider.api_key} ",
    }
    for label, value in pasted.items():
        page.get_by_label(label, exact=True).fill(value)
    press(page, "Save")
    page.get_by_role("link", name="Add an agent").click()
    page.get_by_label("Name").press_sequentially(name)
    expect(page.locator("#id_model option:checked")).to_have_text(name)
    press(page, "Save")
    page.get_by_role("link", name="Try it").click()
    press(page, "Add one and start chatting")

    gate = Gate()
    provider.script("Some **bold** ", "words", gate, " and the rest.\n\n```py\nprint(1)\n```")
    say(page, "Hello?")
    expect(answer(page).locator("strong")).to_have_text("bold")
    expect(answer(page)).to_have_text("Some bold words")
    page.reload()
    expect(answer(page)).to_have_text("Some bold words")
    gate.open()
    expect(answer(page).locator("pre")).to_have_text("print(1)")
    expect(answer(page).locator("p")).to_have_text("Some bold words and the rest.")
    assert len(provider.requests) == 1
    assert (
        Agent.objects.get(slug=name.lower()).runs.get().conversation.actor_id
        == f"formation-operator:{root.pk}"
    )

    page.get_by_role("link", name="View run").click()
    expect(page.locator("#summary")).to_contain_text("11 in, 7 out")
    page.get_by_text("Request", exact=True).click()
    expect(page.locator("#steps pre").first).to_contain_text("Hello?")


def test_the_switch_decides_whether_the_next_answer_streams(playground, provider, agent):
    switch = playground.get_by_role("switch", name="Stream answers")
    for streams, page_with_switch in ((False, url_of(agent)), (True, "/admin/playground/")):
        playground.goto(page_with_switch)
        unsaved = playground.locator("textarea:visible").first
        unsaved.fill("Not saved yet")
        switch.click()
        expect(switch).to_be_checked(checked=streams)
        expect(unsaved).to_have_value("Not saved yet")
        playground.goto("/admin/playground/")
        provider.script(f"Streamed: {streams}")
        say(playground, "Hello?")
        expect(answer(playground)).to_have_text(f"Streamed: {streams}")
        assert provider.requests[-1].get("stream", False) is streams


def test_a_retry_replaces_the_draft_and_stop_keeps_it(playground, provider):
    cut, stopped = Gate(), Gate()
    provider.script("A *first* try", cut, Cut())
    provider.script("Second", stopped, " never")
    say(playground, "Hello?")
    expect(answer(playground).locator("em")).to_have_text("first")
    cut.open()
    expect(answer(playground)).to_have_text("Second")
    press(playground, "Stop")
    expect(playground.locator(".run")).to_contain_text("Stopped")
    expect(answer(playground)).to_have_text("Second")
    expect(playground.get_by_role("button", name="Stop", exact=True)).to_be_hidden()
    eventually(lambda: provider.disconnects)


def test_the_newest_words_stay_in_view_when_the_window_shrinks(playground, provider):
    provider.script("A line.\n\n" * 40 + "The **end**.")
    say(playground, "Hello?")
    expect(playground.locator(".run")).to_have_attribute("data-status", "completed")
    expect(answer(playground).locator("strong")).to_be_in_viewport()
    playground.set_viewport_size({"width": 1280, "height": 500})
    expect(answer(playground).locator("strong")).to_be_in_viewport()


def test_a_tool_call_waits_until_it_is_approved(playground, provider, source, tools, operator):
    update(source, approval_required=["refund"])
    provider.script(Call("lookup", {"query": "order 7"}))
    provider.script(Call("report_progress", {"text": "Found the order", "evidence": ["r1"]}))
    provider.script(Call("refund", {"query": "all of it"}))
    provider.script(Call("begin_answer"))
    provider.script("Refunded.", Tokens(100, 1))
    say(playground, "Refund me")
    expect(playground.locator('[data-from="progress"] .text')).to_have_text("Found the order")
    playground.get_by_role("link", name="Review the tool call").click()
    expect(playground.locator("#approvals")).to_contain_text("all of it")
    expect(playground.get_by_role("button", name="Approve")).to_be_in_viewport()
    assert not tools.called("refund")
    press(playground, "Approve")
    # The run's page follows it to its end, with no reload.
    expect(playground.locator("#reply")).to_contain_text("Refunded.")
    expect(playground.locator('[data-kind="input"]')).to_contain_text(f"By {operator}")
    expect(playground.locator("#summary")).to_contain_text("144 in, 29 out")
    assert len(tools.called("refund")) == 1


def test_a_conversation_follows_live_until_access_ends(page, reader, provider, operator, agent):
    gate = Gate()
    provider.script("Hel", gate, "lo")
    reader.send()
    conversation = reader.connector.conversations.get()
    log_in(page, operator)
    page.goto(url_of(conversation))
    expect(answer(page)).to_have_text("Hel")
    gate.open()
    expect(answer(page)).to_have_text("Hello")

    press(page, "Revoke")
    expect(page.get_by_text("Only operators can read this.")).to_be_visible()
    expect(answer(page)).to_have_text("Hello")
    assert reader.snapshot()["messages"] == []

    erase_conversation(conversation.pk)
    expect(page.locator("#problem")).to_contain_text("erased")
    expect(page.locator(".message")).to_have_count(0)


def test_markup_in_any_name_or_message_stays_text(page, agent, provider, tools):
    root = make_operator(agent, is_superuser=True, username=SCRIPT + unique(""), first_name=SCRIPT)
    update(agent, name=SCRIPT, instructions=f"</textarea>{SCRIPT}")
    update(agent.model, model=SCRIPT)
    rows = furnish(agent, root, SCRIPT)
    tools.behave(SCRIPT, lambda: "")
    update(rows.toolsource, url=tools.url)
    log_in(page, root)

    # Pages whose scripts add to them. tests/console/test_access.py reads the rest as HTML.
    filled_in = {
        f"/admin/?agent={agent.pk}": ".figures",
        url_of(rows.toolsource): ".items code",
        url_of(rows.conversation): '[data-from="agent"] .text p',
        url_of(rows.run): "#reply",
    }
    for url, selector in filled_in.items():
        page.goto(url)
        expect(page.locator(selector).last).to_contain_text(SCRIPT)
        expect(page.locator("#injected")).to_have_count(0)

    page.goto(f"/admin/playground/?agent={agent.pk}")
    provider.script(f"{SCRIPT} [a](javascript:alert(1)) ![b](http://127.0.0.1:9/leak) **end**")
    say(page, SCRIPT)
    expect(answer(page).locator("strong")).to_have_text("end")
    expect(answer(page)).to_contain_text(SCRIPT)
    expect(page.locator('[data-from="user"] .text')).to_have_text(SCRIPT)
    expect(page.locator('#injected, .text img, [href^="javascript"]')).to_have_count(0)


def test_reloading_the_page_that_shows_a_secret_neither_shows_nor_rotates_it(page, operator, connector):
    log_in(page, operator)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(url_of(connector, "rotate"))
    press(page, "Rotate")
    expect(page).to_have_url(re.compile("/change/$"))
    secret = page.locator("#secret").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.reload()
    connector.refresh_from_db()
    assert (connector.secret, connector.secret_version) == (secret, 2)
    assert secret not in page.content()
