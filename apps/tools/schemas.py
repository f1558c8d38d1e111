"""Reshaping a tool's input schema, since a provider that refuses one schema refuses the whole request.

The result may accept more than the server does, which checks each call anyway. It never lacks an argument.
"""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from referencing import Registry, Resource, Specification
from referencing.exceptions import Unresolvable

from apps.tools.grammars import is_pattern, put_in_words

Schema = dict[str, Any]

SCHEMA_CHARACTERS = 100_000
# References can make a short schema stand for a huge one. This is about how many characters may be read.
WORK = 1_000_000
_WORK_PER_SUBSCHEMA = 50
# Compiling a range that ends past Latin-1 goes through every character in it.
_WIDE_RANGE = re.compile(r"-(?:[^\x00-\xff]|\\[uUN])")
_WORK_PER_WIDE_RANGE = 50_000
TOO_LARGE = "its input schema is too large"

_TYPES = {name: name for name in ("array", "boolean", "integer", "null", "number", "object", "string")} | {
    "bool": "boolean",
    "dict": "object",
    "float": "number",
    "int": "integer",
    "list": "array",
    "str": "string",
}
_HOLD_ONE = ("items", "contains", "propertyNames", "not", "if", "then", "else")
_HOLD_ONE_OR_BOOLEAN = ("additionalProperties", "unevaluatedProperties", "unevaluatedItems")
_HOLD_A_LIST = ("allOf", "anyOf", "oneOf", "prefixItems")
_HOLD_A_MAP = ("properties", "patternProperties", "dependentSchemas")


class UnusableTool(Exception):
    """Says why, in our words."""


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


# Other keywords are left out: they say nothing to a model, and some providers refuse what they do not know.
_PLAIN: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("title", "description", "format", "pattern"), lambda value: isinstance(value, str)),
    **dict.fromkeys(("uniqueItems", "nullable", "deprecated"), lambda value: isinstance(value, bool)),
    **dict.fromkeys(("enum", "examples"), lambda value: isinstance(value, list) and value != []),
    **dict.fromkeys(("const", "default"), lambda value: True),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **dict.fromkeys(
        ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
        lambda value: type(value) is int and value >= 0,
    ),
    "multipleOf": lambda value: _is_number(value) and value > 0,
}


class Repair:
    """Makes valid JSON Schema 2020-12 of older drafts and common mistakes, with every reference in `$defs`."""

    def __init__(self, original: Schema) -> None:
        resource: Resource[Any] = Specification.OPAQUE.create_resource(original)
        self._resolver = Registry().resolver_with_root(resource)
        self._names: dict[int | str, str] = {}
        self._work = 0
        self._loosened = 0
        self.definitions: dict[str, Schema] = {}
        self.root = self._repaired(original)

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > WORK:
            raise UnusableTool(TOO_LARGE)

    def _repaired(self, given: Any) -> Schema:
        if not isinstance(given, dict):
            given = {"type": given}
        self.spend(_WORK_PER_SUBSCHEMA + sum(map(_own_size, given.items())))
        schema: Schema = {}
        looser: set[str] = set()
        for keyword, value in given.items():
            loosened = self._loosened
            if keyword in _PLAIN and _PLAIN[keyword](value):
                schema[keyword] = value
            elif keyword == "type" and (types := _types(value)):
                schema[keyword] = types if len(types) > 1 else types[0]
            elif keyword == "$ref" and isinstance(value, str) and (name := self._define(value)):
                schema[keyword] = f"#/$defs/{name}"
            elif keyword == "items" and isinstance(value, list):
                schema[keyword] = {"anyOf": [self._repaired(item) for item in value]} if value else {}
            elif keyword in _HOLD_ONE_OR_BOOLEAN and isinstance(value, bool):
                schema[keyword] = value
            elif keyword in _HOLD_ONE + _HOLD_ONE_OR_BOOLEAN and isinstance(value, dict | str):
                schema[keyword] = self._repaired(value)
            elif keyword in _HOLD_A_LIST and isinstance(value, list) and value:
                schema[keyword] = [self._repaired(item) for item in value]
            elif keyword in (*_HOLD_A_MAP, "dependencies") and isinstance(value, dict):
                schema["dependentSchemas" if keyword == "dependencies" else keyword] = {
                    name: self._repaired(item)
                    for name, item in value.items()
                    if keyword != "patternProperties" or self._is_pattern(name)
                }
            if self._loosened > loosened:
                looser.add(keyword)
        _keep_looser(schema, looser)
        self._loosened += put_in_words(schema)
        if required := _required(given):
            schema["required"] = required
        if "array" in _types(schema.get("type")):
            schema.setdefault("items", {})
        return schema

    def _is_pattern(self, name: str) -> bool:
        self.spend(_WORK_PER_WIDE_RANGE * len(_WIDE_RANGE.findall(name)))
        return is_pattern(name)

    def _define(self, reference: str) -> str | None:
        """A reference that leads nowhere, or to another document, becomes a value of any kind."""
        try:
            target = self._resolver.lookup(reference).contents
        except (Unresolvable, TypeError, ValueError):
            return None
        # One place can be spelled in many ways.
        place = id(target) if isinstance(target, dict) else reference
        if place not in self._names:
            name = re.sub(r"[^A-Za-z0-9_]", "", reference.rpartition("/")[2]) or "root"
            while name in self.definitions:
                name += f"_{len(self.definitions)}"
            self._names[place], self.definitions[name] = name, {}
            self.definitions[name] = self._repaired(target)
        return self._names[place]


def _keep_looser(schema: Schema, looser: set[str]) -> None:
    """Under these three keywords, a part that accepts more would make the whole accept less."""
    if "not" in looser:
        del schema["not"]
    if "oneOf" in looser:
        either = {"anyOf": schema.pop("oneOf")}
        schema |= {"allOf": [*schema.get("allOf", []), either]} if "anyOf" in schema else either
    if "if" in looser:
        # Without an `if` it demands nothing, and still names the arguments.
        schema["then"] = {"allOf": [schema.pop("if"), schema.get("then", {})]}


def _own_size(entry: tuple[str, Any]) -> int:
    """Without its subschemas, which count for themselves."""
    keyword, value = entry
    if keyword in _PLAIN or keyword in ("type", "required", "$ref"):
        return len(json.dumps(value, ensure_ascii=False))
    return sum(map(len, value)) if isinstance(value, dict) else 1


def _types(given: Any) -> list[str]:
    names = given if isinstance(given, list) else [given]
    known = (_TYPES.get(name.lower()) for name in names if isinstance(name, str))
    return list(dict.fromkeys(filter(None, known)))


def _required(given: Schema) -> list[str]:
    """Draft 3 marks each property, and later drafts list them."""
    listed, properties = given.get("required"), given.get("properties")
    names = [name for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
    for name, value in properties.items() if isinstance(properties, dict) else ():
        if isinstance(value, dict) and value.get("required") is True:
            names.append(name)
    return list(dict.fromkeys(names))


def check_size(schema: Any) -> None:
    if len(json.dumps(schema, ensure_ascii=False)) > SCHEMA_CHARACTERS:
        raise UnusableTool(TOO_LARGE)
