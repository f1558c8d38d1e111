"""An agent as one document. Its fields are those that the operator API lets one write."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from rest_framework import serializers

from apps.agents.api.serializers import AgentSerializer
from apps.agents.models import Agent, LanguageModel
from apps.connectors.api.serializers import ConnectorSerializer, applies_to
from apps.connectors.models import Connector
from apps.definitions.models import Revision, revised_fields
from apps.tools.api import ToolSourceSerializer
from apps.tools.models import ToolSource

Settings = dict[str, Any]

SOURCES, CONNECTIONS = "tool_sources", "connections"
SERIALIZERS: dict[Any, Any] = {
    Agent: AgentSerializer,
    ToolSource: ToolSourceSerializer,
    Connector: ConnectorSerializer,
}


@dataclass(frozen=True)
class State:
    """An agent at one moment, with no secret. Its rows are keyed by id, so that a new name is one change."""

    agent: Settings
    tool_sources: dict[str, Settings]
    connections: dict[str, Settings]

    def as_document(self) -> Settings:
        return {
            **self.agent,
            SOURCES: list(self.tool_sources.values()),
            CONNECTIONS: list(self.connections.values()),
        }


NOTHING = State({}, {}, {})


@cache
def fields_of(model: Any) -> dict[str, Any]:
    """Without an agent's operators and support, as users belong to one installation."""
    return {
        name: field
        for name, field in SERIALIZERS[model]().fields.items()
        if not field.read_only
        and not isinstance(field, serializers.HiddenField | serializers.ManyRelatedField)
    }


def settings_of(row: Any) -> Settings:
    model: Any = type(row)
    values = {
        name: (field, getattr(row, name))
        for name, field in fields_of(model).items()
        if not field.write_only and (not isinstance(row, Connector) or applies_to(row.kind, name))
    }
    # The name comes first, as it says what the rest is about.
    first = {name: None for name in ("slug", "name") if name in values}
    return first | {
        name: None if value is None else field.to_representation(value)
        for name, (field, value) in values.items()
    }


def live_rows(manager: Any) -> Any:
    return manager.live().order_by("created_at", "pk")


def state_of(agent: Agent) -> State:
    return _state(agent, live_rows(agent.tool_sources).defer("listing"), live_rows(agent.connectors))


def state_at(revision: Revision) -> State:
    """A setting that is newer than the revision has its default."""
    stored = revision.settings
    agent = _row(Agent, stored["agent"])
    for role in ("model", "fallback_model"):
        if pk := stored["agent"].get(f"{role}_id"):
            setattr(agent, role, LanguageModel(pk=pk, name=revision.model_names[str(pk)]))
    whole = _state(
        agent,
        [_row(ToolSource, each) for each in stored[SOURCES]],
        [_row(Connector, each) for each in stored[CONNECTIONS]],
    )
    return State(
        _revised(Agent, whole.agent),
        {pk: _revised(ToolSource, each) for pk, each in whole.tool_sources.items()},
        {pk: _revised(Connector, each) for pk, each in whole.connections.items()},
    )


def _row(model: Any, stored: Settings) -> Any:
    known = [field.attname for field in revised_fields(model) if field.attname in stored]
    return model(id=stored["id"], **{name: stored[name] for name in known})


def _revised(model: Any, settings: Settings) -> Settings:
    names = {field.name for field in revised_fields(model)}
    return {name: value for name, value in settings.items() if name in names}


def _state(agent: Agent, sources: Iterable[ToolSource], connectors: Iterable[Connector]) -> State:
    state = State(
        settings_of(agent),
        {str(source.pk): settings_of(source) for source in sources},
        {str(connector.pk): settings_of(connector) for connector in connectors},
    )
    # A connection's id means nothing in another installation, and its name does.
    uses = Counter(each["name"] for each in state.connections.values())
    names = {pk: each["name"] for pk, each in state.connections.items() if uses[each["name"]] == 1}
    for source in state.tool_sources.values():
        source["actors"] = [
            {"connection": names[actor["connector_id"]], "actor_id": actor["actor_id"]}
            if actor["connector_id"] in names
            else actor
            for actor in source["actors"]
        ]
    return state
