import json
import re

from django.contrib.staticfiles import finders
from django.core.management import call_command
from django.test import Client

from apps.gateway.generic import OPERATIONS
from tests.support.api import SCHEMA_FILE, Operator, conform, documented_body, published
from tests.support.cast import update
from tests.support.feed import http


def test_the_published_schema_is_valid_and_current(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "openapi.yaml")
    current = (tmp_path / "openapi.yaml").read_text() == SCHEMA_FILE.read_text()
    assert current, "Run: manage.py spectacular --file docs/openapi.yaml"
    assert json.loads(Client().get("/api/schema?format=json").content) == published()
    assert {path for path in published()["paths"] if path.startswith("/generic/")} == set(OPERATIONS)


def test_the_browsable_page_loads_only_our_own_files():
    page = Client().get("/api/docs").content.decode()
    files = re.findall(r'<(?:script|link)[^>]* (?:src|href)="([^"]+)"', page)
    assert len(files) == 4 and all(finders.find(file.removeprefix("/static/")) for file in files)
    assert '"validatorUrl": null' in page
    assert next(iter(published()["components"]["securitySchemes"])) == "token"


def test_a_real_turn_matches_the_schema_on_every_route(reader, provider, webhook, connector):
    update(connector, commands_enabled=True)
    provider.script("Hel", "lo.")
    run, subscription = reader.ask()
    assert {event["data"]["type"] for event in subscription.events} == {
        "message.upsert",
        "run.upsert",
        "text.delta",
    }
    frame_name = documented_body("POST", "/generic/conversations/stream", 200)["$ref"].split("/")[-1]
    frame = published()["components"]["schemas"][frame_name]
    for event in subscription.events:
        conform(event, frame["properties"]["data"]["contentSchema"])
    for response in (
        reader.post("events", text="Hello?", message_id="q1"),
        reader.post("events", text="Other text", message_id="q1"),
        reader.post("conversations/snapshot", operation="snapshot_conversation", limit=5),
        reader.cancel(run["id"]),
    ):
        conform(response.json(), documented_body("POST", response.url.path, response.status_code))
    conform(webhook.wait_for("reply"), {"$ref": "#/components/schemas/Webhook"})
    shown = Operator(connector.agent).ok("GET", f"/api/agents/{connector.agent.slug}/runs/{run['id']}")
    assert [attempt["status"] for attempt in shown["attempts"]] == ["succeeded"]


def test_the_real_server_reads_a_chunked_body(stack, agent):
    headers = {"Authorization": f"Bearer {Operator(agent).token}"}
    chunks = iter([b'{"name": ', b'"Chunked"}'])
    response = http.patch(f"{stack.web.url}/api/agents/{agent.slug}", content=chunks, headers=headers)
    assert response.json()["name"] == "Chunked"
