"""A credential goes only to the origin that it was given for."""

import pytest
from playwright.sync_api import expect

from formation.admin.display import url_of
from formation.credentials import origin_of
from formation.encryption import encrypt
from tests.console.operators import NOWHERE, form_in, log_in, make_operator, open_form, press, submit
from tests.support.api import Operator
from tests.support.cast import update

ELSEWHERE = "http://127.0.0.1:7"
GATE = {"X-Gate": "gate-token"}


@pytest.fixture
def model(agent):
    update(agent.model, api_key="old-key", headers=GATE)
    return agent.model


def stored(model):
    model.refresh_from_db()
    return model.base_url, model.api_key, model.headers


def errors_of(response):
    return set(response.context["adminform"].form.errors)


@pytest.mark.parametrize(
    ("url", "same"),
    [
        ("https://API.example.com:443/v2?x=1", True),
        ("http://api.example.com/v1", False),
        ("https://api.example.com:8443/v1", False),
        ("https://api.example.com.example.net/v1", False),
    ],
)
def test_an_origin_is_a_scheme_a_host_and_a_port(url, same):
    assert (origin_of(url) == origin_of("https://api.example.com/v1")) == same


def test_the_api_wants_each_credential_again_or_cleared(model, agent, source):
    root, path, home = Operator(is_superuser=True), f"/api/models/{model.name}", f"{model.base_url}/v2"
    root.ok("PATCH", path, {"base_url": home})
    for given, missing in [
        ({}, "api_key and headers"),
        ({"api_key": "new-key"}, "headers"),
        ({"headers": {}}, "api_key"),
    ]:
        assert f"the stored {missing}." in root.invalid("PATCH", path, {"base_url": NOWHERE, **given})
    assert stored(model) == (home, "old-key", GATE)
    root.ok("PATCH", path, {"base_url": NOWHERE, "api_key": "", "headers": {}})
    root.ok("PATCH", path, {"base_url": ELSEWHERE})
    assert stored(model) == (ELSEWHERE, "", {})

    path = f"/api/agents/{agent.slug}/tool-sources/{source.pk}"
    update(source, headers=GATE)
    assert root.invalid("PATCH", path, {"url": NOWHERE}).startswith("url: ")
    assert root.ok("PATCH", path, {"url": NOWHERE, "headers": GATE})["url"] == NOWHERE


def test_consent_covers_only_the_credentials_and_the_address_that_it_names(root_console, model):
    before, url = stored(model), url_of(model)
    assert errors_of(submit(root_console, url, base_url=NOWHERE, send_stored="on")) == {"send_stored"}
    save = form_in(root_console, submit(root_console, url, base_url=NOWHERE, drop_api_key="on"), url)
    for change in ({"drop_api_key": None}, {"base_url": ELSEWHERE}):
        again = save(send_stored="on", **change)
        assert errors_of(again) == errors_of(form_in(root_console, again, url)()) == {"send_stored"}
    assert stored(model) == before
    update(model, headers={"X-Gate": "a colleague's"})
    assert errors_of(save(send_stored="on")) == {"send_stored"}


def test_a_typed_key_outlasts_refusals_and_stays_with_its_address(root_console, model):
    home, url = model.base_url, url_of(model)
    refused = submit(root_console, url, base_url=NOWHERE, new_api_key="typed-key")
    assert "typed-key" not in refused.text
    save = form_in(root_console, refused, url)
    assert errors_of(save(base_url=home)) == {"new_api_key"}
    for not_typed in ("damaged", "é", encrypt("a stored key")):
        assert "Type it again" in save(**{"new_api_key-kept": not_typed}).text
    assert stored(model) == (home, "old-key", GATE)
    form_in(root_console, save(name=""), url)(name=model.name, drop_headers="on")
    assert stored(model) == (NOWHERE, "typed-key", {})


def test_typed_headers_do_not_follow_an_address_that_changed_meanwhile(console, source):
    save = open_form(console, url_of(source))
    update(source, url=NOWHERE)
    refused = save(new_headers="X-Gate: gate-token")
    source.refresh_from_db()
    assert f"the address is now {NOWHERE}" in refused.text and not source.headers
    form_in(console, refused, url_of(source))()
    source.refresh_from_db()
    assert source.headers == GATE


def test_a_new_host_and_a_new_key_with_back_and_a_second_tab(page, model):
    log_in(page, make_operator(is_superuser=True))
    before, stale = stored(model), page.context.new_page()
    for tab in (stale, page):
        tab.goto(url_of(model))
    key, headers_only = page.get_by_label("API key", exact=True), f"Send the stored headers to {NOWHERE}"
    page.get_by_label("Base URL").fill(NOWHERE)
    key.fill("typed-key")
    press(page, "Save")
    page.get_by_label(headers_only).check()
    page.goto("/admin/")
    page.go_back()
    expect(page.get_by_text("Your edits are back, except for secrets.")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_label(f"Send the stored API key and headers to {NOWHERE}")).not_to_be_checked()
    assert stored(model) == before

    key.fill("typed-key")
    press(page, "Save")
    expect(page.get_by_label("Use what you typed here before")).to_be_checked()
    page.get_by_label(headers_only).check()
    press(page, "Save")
    expect(page.get_by_text("Saved “")).to_be_visible()
    assert stored(model) == (NOWHERE, "typed-key", GATE)

    stale.get_by_label("API key", exact=True).fill("for-the-old-host")
    press(stale, "Save")
    expect(stale.locator(".errorlist")).to_contain_text(f"the address is now {NOWHERE}")
    assert stored(model) == (NOWHERE, "typed-key", GATE)
