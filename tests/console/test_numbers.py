"""What people type and paste where a number belongs."""

import pytest
from django.core.exceptions import ValidationError
from playwright.sync_api import expect

from formation.admin.display import url_of
from formation.admin.fields import TypedNumberField
from tests.console.operators import log_in, press
from tests.support.cast import update


@pytest.mark.parametrize(
    ("typed", "number"),
    [
        *((f"100{mark}000", 100_000) for mark in ("", ",", " ", "\u00a0", "\u202f", "_", "'", "\u2019")),
        (" \t100000\n", 100_000),
        ("\u202a100,000\u202c", 100_000),
        ("\uff11\uff10", 10),
        ("1.000.000", 1_000_000),
        ("-5", -5),
        (" ", None),
    ],
)
def test_a_pasted_number_has_its_value(typed, number):
    assert TypedNumberField(required=False).clean(typed) == number


@pytest.mark.parametrize(
    ("cause", "typed"),
    [
        ("Write 100 or 100000", ["100.000"]),
        ("no decimals", ["1.5", "1,5", "0,500", "10,00", "1,000.000", "1,000 000", "100,000.00", "."]),
        ("not a number", ["2e", "1e5", "100k", "5 tokens", "-", "NaN", "10\u2075", "\u00bd"]),
    ],
)
def test_what_is_ambiguous_or_no_number_is_refused_with_the_cause(cause, typed):
    for text in typed:
        with pytest.raises(ValidationError, match=cause):
            TypedNumberField(required=False).clean(text)


def test_no_form_leaves_a_number_to_the_browser(root_console, agent, connector):
    for row in (agent, agent.model, connector):
        html = root_console.get(url_of(row)).text
        assert 'inputmode="numeric"' in html and 'type="number"' not in html


def test_a_mistyped_budget_changes_nothing(page, operator, agent):
    update(agent, daily_tokens_per_actor=500)
    log_in(page, operator)
    page.goto(url_of(agent))
    for typed, said, budget in [
        ("2e", "This is not a number.", 500),
        ("100.000", "could mark decimals or thousands", 500),
        (" 100 000 ", "Saved “", 100_000),
    ]:
        page.get_by_label("Daily tokens per actor").select_text()
        page.keyboard.type(typed)
        press(page, "Save")
        expect(page.get_by_text(said)).to_be_visible()
        agent.refresh_from_db()
        assert agent.daily_tokens_per_actor == budget
