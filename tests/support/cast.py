"""Agents, connections and tool sources, each under a name of its own."""

import uuid

from apps.agents.models import Agent, LanguageModel
from apps.connectors.models import Connector
from apps.tools.models import ToolSource


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:10]}"


def make_agent(provider, **fields):
    model = LanguageModel.objects.create(
        name=unique("model"), base_url=provider.url, api_key=provider.api_key, model="fake-1"
    )
    return Agent.objects.create(
        **{
            "slug": unique("agent"),
            "name": "Assistant",
            "instructions": "Be brief.",
            "model": model,
            **fields,
        }
    )


def make_connector(agent, **fields):
    return Connector.objects.create(**{"agent": agent, "name": "App", "streaming_enabled": True, **fields})


def make_source(agent, server, **fields):
    return ToolSource.objects.create(**{"agent": agent, "name": "shop", "url": server.url, **fields})


def update(row, **fields):
    for name, value in fields.items():
        setattr(row, name, value)
    row.save(update_fields=list(fields))
