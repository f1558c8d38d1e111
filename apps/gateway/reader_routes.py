"""The signed routes behind a sidebar, a confirmation's buttons and a reply's thumbs."""

import json
from typing import Any

from apps.connectors.capabilities import Capability, require
from apps.connectors.signed_requests import Installation, signed_route
from apps.conversations.listing import list_conversations
from apps.gateway import serializers
from apps.runtime import reader_actions
from apps.runtime.reader_actions import OwnConversation
from formation.database import in_thread
from formation.plain_http import Exchange


def _own(installation: Installation, fields: dict[str, Any]) -> OwnConversation:
    return OwnConversation(
        connector_id=installation.id, key=fields["conversation_key"], actor_id=fields["actor_id"]
    )


@signed_route(serializers.ListRequestSerializer)
async def list_own(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    require(Capability.HISTORY, installation.capabilities)
    options = {name: fields.get(name) for name in ("key_prefix", "cursor", "limit")}
    page = await list_conversations(installation.id, fields["actor_id"], **options)
    await exchange.respond(200, json.dumps(page))


@signed_route(serializers.RenameRequestSerializer)
async def rename(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    require(Capability.HISTORY, installation.capabilities)
    await in_thread(reader_actions.rename, _own(installation, fields), fields["title"].strip())
    await exchange.respond(200, "{}")


@signed_route(serializers.EraseRequestSerializer)
async def erase(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    require(Capability.HISTORY, installation.capabilities)
    await in_thread(reader_actions.erase, _own(installation, fields))
    await exchange.respond(200, "{}")


@signed_route(serializers.RespondRequestSerializer)
async def respond(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    answer = {name: fields[name] for name in ("conversation_key", "actor_id", "input_id", "approved")}
    confirmation = await in_thread(reader_actions.decide_confirmation, connector_id=installation.id, **answer)
    await exchange.respond(200, json.dumps({"input": confirmation.as_input()}))


@signed_route(serializers.RateRequestSerializer)
async def rate(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    await in_thread(
        reader_actions.rate,
        _own(installation, fields),
        message_id=fields["message_id"],
        rating=fields["rating"] or "",
        comment=fields.get("comment"),
    )
    await exchange.respond(200, "{}")
