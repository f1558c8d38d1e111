import re
from pathlib import Path

import yaml
from playwright.sync_api import expect

from apps.agents.models import LanguageModel
from apps.console.presets import PRESETS
from tests.console.operators import log_in, make_operator, press
from tests.support.cast import unique


def test_each_documented_provider_has_a_preset_with_its_api():
    section = (Path(__file__).parents[2] / "docs/models.md").read_text().split("## Providers")[1]
    _, *rows = re.findall(r"^\| `?(.+?)`? \| `?(\w+)`? \|", section.split("###")[0], re.MULTILINE)
    documented = dict(rows) | {"Azure OpenAI": "responses"}
    assert {name: preset.api for name, preset in PRESETS.items()} == documented


def test_a_preset_fills_in_the_form_and_keeps_what_was_typed(page):
    log_in(page, make_operator(is_superuser=True))
    page.goto("/admin/agents/languagemodel/add/")
    name, preset = unique("preset"), page.get_by_label("Preset")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Model", exact=True).fill("claude")
    preset.select_option("Snowflake Cortex")
    expect(page.get_by_label("Allow missing finish reason")).to_be_checked()
    page.goto("/admin/")
    page.go_back()
    expect(page.get_by_text("your account's identifier")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_text("Enter a valid URL.")).to_be_visible()
    expect(page.get_by_text("your account's identifier")).to_be_visible()
    preset.select_option("Another provider")
    expect(page.get_by_label("Allow missing finish reason")).not_to_be_checked()
    expect(page.get_by_label("Base URL")).to_have_value("")
    page.get_by_label("Base URL").fill("https://typed.example/v1")
    preset.dispatch_event("change")
    expect(page.get_by_label("Base URL")).to_have_value("https://typed.example/v1")
    preset.select_option("Anthropic")
    expect(page.get_by_text("Prompt caching is on.")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_role("button", name="Test model")).to_be_visible()
    saved = LanguageModel.objects.values_list("api", "base_url", "answer_mode", "allow_missing_finish_reason")
    assert saved.get(name=name) == ("anthropic", "https://api.anthropic.com/v1", "tool_choice_none", False)


def test_under_compose_local_presets_lead_out_of_the_container(root_console, settings):
    service = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text())["x-formation"]
    host = settings.FORMATION_CONTAINER_HOST = service["environment"]["FORMATION_CONTAINER_HOST"]
    assert f"{host}:host-gateway" in service["extra_hosts"]
    page = root_console.get("/admin/agents/languagemodel/add/").text
    assert f"http://{host}:11434/v1" in page and "//localhost" not in page
