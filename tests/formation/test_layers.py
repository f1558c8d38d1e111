"""import-linter sees imports. A reverse relation reaches a higher app's table without one."""

import ast
import tomllib
from itertools import takewhile
from pathlib import Path

from django.apps import apps
from django.db.models import JSONField

ROOT = Path(__file__).parents[2]
MANAGER_METHODS = {
    "all",
    "count",
    "create",
    "exclude",
    "exists",
    "filter",
    "first",
    "get",
    "order_by",
    "values_list",
}
# These only read, for an operator's page. Add no more: pass what is needed down from the higher app.
KNOWN = {
    *(("apps/agents/admin.py", name) for name in ("connectors", "conversations", "tool_sources")),
    *(("apps/connectors/setup.py", name) for name in ("conversations", "messages")),
}


def layers():
    """From the top down."""
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0][
        "layers"
    ]


def relations_followed(source, json_fields):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(value=ast.Attribute(attr=name), attr=method) if method in MANAGER_METHODS:
                yield name
            case ast.keyword(arg=str(lookup)) if "__" in lookup:
                # What follows a JSON field is a key in it.
                yield from takewhile(lambda name: name not in json_fields, lookup.split("__"))


def test_no_app_follows_a_reverse_relation_into_an_app_above_it():
    order = layers()
    lowest_owner = {}
    for model in apps.get_models():
        for relation in model._meta.related_objects:
            if (owner := relation.related_model._meta.app_label) in order:
                name = relation.get_accessor_name()
                lowest_owner[name] = max(order.index(owner), lowest_owner.get(name, 0))
    fields = [field for model in apps.get_models() for field in model._meta.fields]
    json_fields = {field.name for field in fields if isinstance(field, JSONField)}
    upward = {
        (path.relative_to(ROOT).as_posix(), name)
        for depth, app in enumerate(order)
        for path in (ROOT / "apps" / app).rglob("*.py")
        for name in relations_followed(path.read_text(), json_fields)
        if lowest_owner.get(name, depth) < depth
    }
    assert upward - KNOWN == set()
