"""A tool's arguments as one plain object, which is the only root that every provider accepts."""

import json
import re
from collections import defaultdict
from typing import Any

from apps.tools.schemas import TOO_LARGE, Repair, Schema, UnusableTool, check_size

# Claude's rule for the name of an argument.
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.-]")
_NAME_CHARACTERS = 64
_KEPT_AT_THE_ROOT = ("title", "description", "additionalProperties", "patternProperties")


def reshape(input_schema: Any) -> tuple[Schema, dict[str, str]]:
    """Returns the schema to offer, and the server's name for each argument that had to be renamed."""
    original = {} if input_schema in (None, True, []) else input_schema
    if not isinstance(original, dict):
        raise UnusableTool("its input schema is not an object")
    try:
        check_size(original)
        schema, renamed = _flattened(Repair(original))
        check_size(schema)
        json.dumps(schema, allow_nan=False)
    except RecursionError:
        raise UnusableTool(TOO_LARGE) from None
    except ValueError:
        raise UnusableTool("its input schema is not valid JSON") from None
    return schema, renamed


def _flattened(repair: Repair) -> tuple[Schema, dict[str, str]]:
    if "object" not in repair.root.get("type", "object"):
        raise UnusableTool("its input schema is not an object")
    arguments = _Arguments(repair)
    required = arguments.gather(repair.root)
    names = _valid_names(list(arguments.variants))
    schema: Schema = {
        "type": "object",
        "properties": {names[name]: _any_of(variants) for name, variants in arguments.variants.items()},
        **{keyword: repair.root[keyword] for keyword in _KEPT_AT_THE_ROOT if keyword in repair.root},
    }
    if required:
        schema["required"] = [names[name] for name in required]
    if choices := [_in_words(choice, names) for choice in arguments.choices]:
        schema["description"] = " ".join([schema.get("description", ""), *choices]).strip()
    if repair.definitions:
        schema["$defs"] = repair.definitions
    return schema, {offered: name for name, offered in names.items() if offered != name}


def _in_words(choice: list[dict[str, str]], names: dict[str, str]) -> str:
    sets = (f"({', '.join(names[name] + value for name, value in option.items())})" for option in choice)
    return f"Give at least {' or '.join(sets)}."


class _Arguments:
    """Every argument that any branch of a schema has."""

    def __init__(self, repair: Repair) -> None:
        self._repair = repair
        self._gathered: dict[str, dict[str, str]] = {}
        self.variants: dict[str, dict[str, Schema]] = defaultdict(dict)
        self.choices: list[list[dict[str, str]]] = []
        """What the branches of each `anyOf` require. Only the description can still say that."""

    def gather(self, schema: Schema) -> dict[str, str]:
        """Returns the arguments that the schema always requires, each with "=value" if that is fixed."""
        properties = schema.get("properties", {})
        for name, variant in properties.items():
            self.variants[name][json.dumps(variant, sort_keys=True)] = variant
        required = {name: _fixed_value(properties.get(name, {})) for name in schema.get("required", [])}
        for name in required:
            self.variants.setdefault(name, {})
        parts = self._gather_each(schema.get("allOf", []))
        if target := schema.get("$ref", "").rpartition("/")[2]:
            parts.append(self._gather_definition(target))
        if len(parts) == 1 and not required and not schema.keys() & {"anyOf", "oneOf"}:
            required = parts.pop()
        for part in parts:
            required |= self._paid_for(part)
        for branches in filter(None, (schema.get("anyOf"), schema.get("oneOf"))):
            options = list(map(self._paid_for, self._gather_each(branches)))
            required |= {name: "" for name in options[0] if all(name in option for option in options)}
            if len(options) > 1 and all(options):
                self.choices.append(options)
        conditional = [schema[keyword] for keyword in ("if", "then", "else") if keyword in schema]
        self._gather_each([*conditional, *schema.get("dependentSchemas", {}).values()])
        return required

    def _gather_each(self, schemas: list[Schema]) -> list[dict[str, str]]:
        """References to one definition share their result, which is given once."""
        return list({id(required): required for required in map(self.gather, schemas)}.values())

    def _gather_definition(self, name: str) -> dict[str, str]:
        if name not in self._gathered:
            # Meanwhile it requires nothing of itself.
            self._gathered[name] = {}
            self._gathered[name] = self.gather(self._repair.definitions[name])
        return self._gathered[name]

    def _paid_for(self, required: dict[str, str]) -> dict[str, str]:
        self._repair.spend(sum(len(name) + len(value) + 1 for name, value in required.items()))
        return required


def _fixed_value(schema: Schema) -> str:
    values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return f"={json.dumps(values[0], ensure_ascii=False)}" if len(values) == 1 else ""


def _any_of(variants: dict[str, Schema]) -> Schema:
    telling = [variant for variant in variants.values() if variant]
    return {"anyOf": telling} if len(telling) > 1 else next(iter(telling), {})


def _valid_names(names: list[str]) -> dict[str, str]:
    taken = set(names)
    valid: dict[str, str] = {}
    number = 0
    for name in names:
        offered = stem = _NOT_IN_A_NAME.sub("_", name)[:_NAME_CHARACTERS] or "_"
        number = max(number, len(valid))
        while offered != name and offered in taken:
            number += 1
            offered = f"{stem[: _NAME_CHARACTERS - 8]}_{number}"
        taken.add(offered)
        valid[name] = offered
    return valid
