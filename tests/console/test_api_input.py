"""Whatever is sent, the answer has the one shape, and a refused request stores nothing."""

import base64
import json

import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test import Client

from apps.devstack.services import free_port
from formation.json_body import MAX_DEPTH
from tests.support.api import Operator, code_of, published
from tests.support.ledger import make_run

JSON_TYPES = {
    "string": "x",
    "integer": 1,
    "number": 1.5,
    "boolean": True,
    "array": [[]],
    "object": {},
    "null": None,
}


@pytest.fixture
def root(database):
    return Operator(is_superuser=True)


@pytest.fixture
def item(agent):
    return f"/api/agents/{agent.slug}"


def nested_schema(depth):
    return json.loads('{"not":' * (depth - 1) + "{}" + "}" * (depth - 1))


def test_a_body_that_is_not_sound_json_is_refused_with_the_cause(root, item):
    before = root.ok("GET", item)
    for body, cause in [
        (b'{"name": "x",}', "line 1 column"),
        (b'{"name": "caf\xe9"}', "UTF-8"),
        (b"name=x", "not valid JSON"),
        (b'["name"]', "JSON object"),
        (b"", "not valid JSON"),
        (b"null", "JSON object"),
        (b'{"reply_schema": {"const": NaN}}', "NaN"),
        (b'{"reply_schema": {"const": 1e999}}', "1.8e308"),
        (b'{"reply_schema": {"const": %b}}' % (b"9" * 500_000), "1.8e308"),
        (b'{"max_inferences": %b}' % (b"9" * 300), "max_inferences: "),
        (b'{"reply_schema": %b}' % (b"[" * 100_000 + b"]" * 100_000), "nested"),
        ({"reply_schema": nested_schema(MAX_DEPTH)}, "nested"),
        ({"name": "Saved?", "enabeld": False}, "enabeld: There is no such field"),
        ({"\ud800" * 100_000: 1}, "There is no such field"),
        ({"slug": "a\x00b"}, "slug: "),
        ({"model": "\ud800"}, "model: "),
    ]:
        message = root.invalid("PATCH", item, body)
        assert cause in message and len(message) < 300
    assert code_of(root.send("PATCH", item, {"name": " " * 2**20})) == (413, "too_large")
    assert root.ok("GET", item) == before
    assert not LogEntry.objects.filter(user=root.user).exists()


def test_the_deepest_body_allowed_is_validated_and_stored(root, item):
    schema = nested_schema(MAX_DEPTH - 1)
    root.ok("PATCH", item, {"reply_schema": schema})
    assert root.ok("GET", item)["reply_schema"] == schema


def test_no_field_takes_a_value_of_another_json_type(root, item, agent, connector):
    source = agent.tool_sources.create(name="shop", url="http://127.0.0.1:9")
    for component, path in {
        "Model": f"/api/models/{agent.model.name}",
        "Agent": item,
        "Connector": f"{item}/connectors/{connector.id}",
        "ToolSource": f"{item}/tool-sources/{source.id}",
        "Conversation": f"{item}/conversations/{make_run(connector).conversation_id}",
    }.items():
        for name, field in published()["components"]["schemas"][f"Patched{component}Request"][
            "properties"
        ].items():
            for kind, value in JSON_TYPES.items():
                if kind not in field.get("type", "string"):
                    assert root.invalid("PATCH", path, {name: value}).startswith(name)
    assert not LogEntry.objects.filter(user=root.user).exists()


def test_nul_and_lone_surrogates_are_replaced_in_text_and_refused_in_keys_and_urls(root, item, agent):
    edited = root.ok("PATCH", item, {"name": "a\x00b\ud800", "reply_schema": {"title": "\x00", "\udc00": 1}})
    assert edited == root.ok("GET", item)
    assert (edited["name"], edited["reply_schema"]) == ("a\ufffdb\ufffd", {"title": "\ufffd", "\ufffd": 1})
    for field in ("name", "api_key", "base_url"):
        for damaged in ("http://127.0.0.1:9/\x00", "http://127.0.0.1:9/\ud800"):
            assert root.invalid("PATCH", f"/api/models/{agent.model.name}", {field: damaged}).startswith(
                field
            )


def test_padded_names_and_whole_floats_mean_what_clean_ones_do(root, item, agent):
    padded = {
        "model": f" {agent.model.name}\n",
        "operators": [f"{root.user.username} "],
        "max_inferences": 12.0,
    }
    clean = {"model": agent.model.name, "operators": [root.user.username], "max_inferences": 12}
    assert root.ok("PATCH", item, padded).items() >= clean.items()
    assert root.ok("PATCH", f"/api/models/{agent.model.name}", {"api": " responses "})["api"] == "responses"


def test_an_actors_integer_id_is_its_decimal_string(root, item, connector):
    conversation = connector.conversations.create(key="k", audience="private", actor_id="7")
    root.ok("POST", f"{item}/actors/erase", {"connector_id": str(connector.id), "actor_id": 7})
    assert not connector.conversations.filter(pk=conversation.pk).exists()


def test_json_is_read_however_a_shell_or_editor_sent_it(root, item):
    for number, (encoding, content_type) in enumerate(
        [
            ("utf-8", "application/x-www-form-urlencoded"),
            ("utf-8-sig", "text/plain"),
            ("utf-16", "application/json"),
        ]
    ):
        body = f'{{\r\n  "name": "Café {number}"\r\n}}\r\n'.encode(encoding)
        assert root.client.generic("PATCH", item, body, content_type).json()["name"] == f"Café {number}"


def test_wrong_paths_methods_ids_and_cursors_get_the_one_shape(root, item):
    for path in ("/api", "/api/", "/api/nope", "/api/agents/a%00", "/api/agents/a%0A", f"{item}/runs/7/x"):
        assert code_of(Client(enforce_csrf_checks=True).post(path)) == (404, "not_found")
    assert "trailing slash" in root.client.get("/api/agents/").json()["error"]["message"]
    for path in (
        f"{item}/runs/7",
        f"{item}/connectors/%00",
        f"{item}/conversations/%ED%A0%80",
        "/api/schema?format=x",
    ):
        assert code_of(root.client.get(path)) == (404, "not_found")

    for method, path in [
        ("PUT", item),
        ("DELETE", "/api/agents"),
        ("POST", f"{item}/runs"),
        ("POST", "/api/schema"),
    ]:
        response = root.client.generic(method, path)
        assert code_of(response) == (405, "method_not_allowed") and "GET" in response["Allow"]
    assert code_of(root.client.get(item, headers={"Accept": "text/csv"})) == (406, "not_acceptable")
    assert code_of(root.client.get(f"{item}/runs?" + "a=1&" * 2000)) == (400, "invalid_request")

    positions = [b"p=%00", b"o=-1", b"r=x", b"\xff"]
    for path, cursors in {"/api/agents": positions, f"{item}/runs": [*positions, b"p=soon", b"p="]}.items():
        for cursor in cursors:
            assert root.invalid("GET", f"{path}?cursor={base64.b64encode(cursor).decode()}").startswith(
                "cursor"
            )


def test_an_unreachable_postgres_is_a_503_to_try_again(root, monkeypatch):
    connection.close()
    with monkeypatch.context() as patched:
        patched.setitem(connection.settings_dict, "PORT", free_port())
        patched.setitem(connection.settings_dict["OPTIONS"]["pool"], "timeout", 0.1)
        connection.close_pool()
        browser = Client()
        browser.cookies["sessionid"] = "s" * 32
        responses = [client.get("/api/agents") for client in (root.client, browser)]
        connection.close_pool()
    for response in responses:
        assert code_of(response) == (503, "unavailable") and response["Retry-After"] == "1"
    root.ok("GET", "/api/agents")
