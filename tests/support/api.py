"""An operator's client, in process. It holds every answer to the published schema."""

import json
import re
from functools import cache
from pathlib import Path

import jsonschema
import yaml
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.test import Client

from apps.agents.models import ApiToken
from tests.support.cast import unique

SCHEMA_FILE = Path(__file__).parents[2] / "docs" / "openapi.yaml"


@cache
def published():
    return yaml.load(SCHEMA_FILE.read_text(), yaml.CSafeLoader)


def conform(value, schema):
    jsonschema.Draft202012Validator({**schema, "components": published()["components"]}).validate(value)


def documented_body(method, path, status):
    """The schema of that answer, or None if it has no body. An undocumented status is a KeyError."""
    [operations] = [
        operations
        for template, operations in published()["paths"].items()
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path.partition("?")[0])
    ]
    response = operations[method.lower()]["responses"][str(status)]
    if "$ref" in response:
        response = published()["components"]["responses"][response["$ref"].rpartition("/")[2]]
    return next((content["schema"] for content in response.get("content", {}).values()), None)


def code_of(response):
    assert list(response.json()) == ["error"] and list(response.json()["error"]) == ["code", "message"]
    return response.status_code, response.json()["error"]["code"]


def history(row):
    kind = ContentType.objects.get_for_model(row)
    entries = LogEntry.objects.filter(content_type=kind, object_id=str(row.pk)).order_by("pk")
    return [(entry.user, entry.change_message) for entry in entries]


class Operator:
    def __init__(self, *agents, **user):
        self.user = User.objects.create(username=unique("operator"), **user)
        self.user.agents.set(agents)
        self.token = ApiToken.objects.issue(self.user)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def send(self, method, path, body=b""):
        raw = body if isinstance(body, bytes) else json.dumps(body)
        response = self.client.generic(method, path, raw, "application/json")
        if schema := documented_body(method, path, response.status_code):
            conform(response.json(), schema)
        return response

    def ok(self, method, path, body=b""):
        response = self.send(method, path, body)
        assert response.status_code < 300, response.json()
        return response.json() if response.content else None

    def invalid(self, method, path, body=b""):
        """The message of the 400 that this must get."""
        response = self.send(method, path, body)
        assert code_of(response) == (400, "invalid_request")
        return response.json()["error"]["message"]
