import pytest
from django.contrib.auth.models import User
from django.db import transaction

from apps.agents.models import Agent, LanguageModel
from apps.connectors.actions import rotate_secret
from apps.connectors.capabilities import Capability
from apps.connectors.models import Connector
from apps.devstack.demo.seed import prepare_demo
from apps.devstack.files import read_json, write_json
from apps.tools.models import ToolSource

PROVIDER = {"base_url": "http://127.0.0.1:2/v1", "api_key": "first", "model": "small"}


@pytest.fixture
def start(database, tmp_path, settings):
    """The database is shared, so each test's seed is rolled back."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

    def start(provider=None, demo_url="http://127.0.0.1:1"):
        prepare_demo(tmp_path / "demo.json", demo_url=demo_url, provider=provider)
        return read_json(tmp_path / "demo.json")

    with transaction.atomic():
        yield start
        transaction.set_rollback(True)


def model_of(slug):
    return Agent.objects.get(slug=slug).model


def test_the_advertised_connection_streams_on_any_model(start):
    connector = Connector.objects.get(pk=start()["credentials"]["install_id"])
    assert connector.streaming_enabled and connector.stream_code
    assert connector.commands_enabled
    assert connector.capabilities == Capability.values
    assert not connector.agent.tool_sources.exists()


def test_the_demo_follows_the_variables_there_and_back(start):
    assert start()["model"].startswith("scripted")
    assert start(PROVIDER)["model"] == "small at http://127.0.0.1:2/v1"
    assert model_of("demo").api_key == model_of("demo-plain").api_key == "first"
    start(PROVIDER | {"api_key": "second"})
    assert model_of("demo").api_key == "second"
    start()
    assert model_of("demo").name == "scripted"


def test_a_real_model_turns_remarks_on_once(start):
    assert [start(each)["shows_remarks"] for each in (None, PROVIDER, None, PROVIDER)] == [False, True] * 2
    assert Connector.objects.filter(agent__slug="demo", stream_remarks=True).update(stream_remarks=False) == 1
    assert not start(PROVIDER)["shows_remarks"]


def test_a_demo_from_an_earlier_release_learns_to_hand_over_once(start, tmp_path):
    shop = Connector.objects.filter(agent__slug="demo")
    for learnt, capabilities in ((False, ["history", "post", "handover"]), (True, ["history"])):
        write_json(tmp_path / "demo.json", start() | {"hands_over": learnt})
        shop.update(capabilities=["history"])
        Agent.objects.filter(slug="demo").update(hand_over_when="")
        start()
        assert (shop.get().capabilities, not shop.get().agent.hand_over_when) == (capabilities, learnt)


def test_the_demo_shows_sources_and_cards_until_an_operator_turns_that_off(start):
    shop = ToolSource.objects.filter(agent__slug="demo")
    start()
    assert shop.filter(public_parts=True).update(public_parts=False) == 1
    start()
    assert not shop.get().public_parts


def test_an_operators_edits_outlast_a_change_of_variables(start):
    start(PROVIDER)
    LanguageModel.objects.filter(name="from-environment").update(
        model="edited", parameters={"temperature": 0}
    )
    own = LanguageModel.objects.create(name="own", base_url="http://127.0.0.1:3/v1", model="own")
    Agent.objects.filter(slug="demo").update(model=own)

    start(PROVIDER | {"api_key": "second"})
    model = model_of("demo-plain")
    assert (model.api_key, model.model, model.parameters) == ("second", "edited", {"temperature": 0})
    start()
    assert model_of("demo") == own


def test_no_credential_reaches_an_origin_that_it_was_not_given_for(start):
    def stored():
        model = model_of("demo")
        return model.base_url, model.api_key, model.headers

    start(PROVIDER)
    edited = LanguageModel.objects.filter(name="from-environment")
    edited.update(api_key="typed", headers={"X-Gate": "typed"})
    moved = PROVIDER | {"base_url": "http://127.0.0.1:3/v1"}
    start(moved)
    assert stored() == (moved["base_url"], "first", None)
    edited.update(base_url="http://127.0.0.1:4/v1", api_key="typed")
    start(moved)
    assert stored() == ("http://127.0.0.1:4/v1", "typed", None)
    start(moved | {"api_key": "second"})
    assert stored() == (moved["base_url"], "second", None)


def test_the_demo_follows_its_server_to_a_new_port(start):
    start()
    start(demo_url="http://127.0.0.1:4")
    assert model_of("demo").base_url == "http://127.0.0.1:4/v1"
    assert ToolSource.objects.get(agent__slug="demo").url == "http://127.0.0.1:4/mcp"


def test_a_rotated_secret_and_a_changed_password_are_reported_as_they_are(start):
    secret = rotate_secret(Connector.objects.get(pk=start()["credentials"]["install_id"]))
    User.objects.filter(username="admin").update(password="changed")
    credentials = start()["credentials"]
    assert (credentials["install_secret"], credentials["admin_password"]) == (secret, None)


def test_a_deleted_demo_stays_deleted(start):
    start()
    Agent.objects.filter(slug__in=["demo", "demo-plain"]).delete()
    LanguageModel.objects.filter(name="scripted").delete()
    assert start()["credentials"]["install_id"] is None
    assert not Agent.objects.filter(slug__in=["demo", "demo-plain"]).exists()
    assert not LanguageModel.objects.filter(name="scripted").exists()
