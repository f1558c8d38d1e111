"""A document holds `${VARIABLE}` where a secret belongs."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.utils.text import slugify

from apps.agents.models import Agent
from apps.connectors.actions import stored_credentials
from apps.connectors.models import Connector, ConnectorKind
from apps.definitions.documents import Settings, fields_of, live_rows, state_of
from apps.definitions.errors import Path, invalid
from formation.encryption import MissingKey

VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)

SIGNING_SECRET = "secret"
"""A generic connection's, which the API sets by a rotation."""


def secret_names(model: Any) -> list[str]:
    names = [name for name, each in fields_of(model).items() if each.write_only]
    return [*names, SIGNING_SECRET] if model is Connector else names


def stored_secrets(row: Any) -> Settings:
    """Those that are set, and that this process can read."""
    if row is None:
        return {}
    found: Settings = {}
    names = secret_names(type(row))
    if isinstance(row, Connector):
        found |= stored_credentials(row)
        names = [SIGNING_SECRET] if row.kind == ConnectorKind.GENERIC else []
    for name in names:
        with suppress(MissingKey):
            found[name] = getattr(row, name)
    return {name: value for name, value in found.items() if value}


def export(agent: Agent) -> Settings:
    state, taken = state_of(agent), set[str]()

    def variable(*words: str) -> str:
        name = stem = re.sub(r"^(?=\d)|-", "_", slugify(" ".join([agent.slug, *words]))).upper()
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name)
        return f"${{{name}}}"

    described = state.tool_sources | state.connections
    for row in [*live_rows(agent.tool_sources).defer("listing"), *live_rows(agent.connectors)]:
        for name, value in stored_secrets(row).items():
            described.get(str(row.pk), {})[name] = (
                {key: variable(row.name, key) for key in value}
                if isinstance(value, dict)
                else variable(row.name, name)
            )
    return state.as_document()


@dataclass
class Filled:
    settings: Settings
    partly_kept: set[str] = field(default_factory=set)
    """Fields that hold a stored value, and so do not count as given again."""


def fill(model: Any, row: Any, given: Settings, variables: Mapping[str, str] | None, path: Path) -> Filled:
    """Puts in each variable that is set. For one that is not, the stored secret stays."""
    filled, stored = Filled(dict(given)), stored_secrets(row)

    def read(value: Any, at: Path) -> tuple[Any, str | None]:
        """The value, or else the name of a variable that it lacks."""
        if not isinstance(value, str):
            return value, None
        for name in VARIABLE.findall(value):
            if variables is not None and not _NAME.fullmatch(name):
                raise invalid(
                    at, "A variable is written ${NAME}, with only letters, digits and _ in its name."
                )
            # A CI job makes an empty variable of a secret that it does not have.
            if not (variables or {}).get(name, "").strip():
                return None, name
        return VARIABLE.sub(lambda found: (variables or {})[found[1]].strip(), value), None

    def nothing_stored(at: Path, variable: str) -> Exception:
        remedy = "Send the secret itself" if variables is None else f"Set the variable {variable}"
        return invalid(at, f"No secret is stored for this yet. {remedy}, or leave this out.")

    for name in secret_names(model):
        if isinstance(given.get(name), dict):
            filled.settings[name] = values = {}
            known = stored.get(name)
            kept = {key.lower(): value for key, value in known.items()} if isinstance(known, dict) else {}
            for key, written in given[name].items():
                values[key], unset = read(written, (*path, name, key))
                if unset is not None:
                    if key.lower() not in kept:
                        raise nothing_stored((*path, name, key), unset)
                    values[key] = kept[key.lower()]
                    filled.partly_kept.add(name)
        elif name in given:
            filled.settings[name], unset = read(given[name], (*path, name))
            if unset is not None:
                if name not in stored and name != SIGNING_SECRET:
                    raise nothing_stored((*path, name), unset)
                del filled.settings[name]
    return filled
