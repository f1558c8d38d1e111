"""Taking in a chat platform's event, however it arrived. Taking one in twice changes nothing."""

import asyncio
from datetime import timedelta
from typing import Any

from django.db.models.functions import Now

from apps.connectors.chat.buttons import Press
from apps.connectors.chat.errors import OutcomeUnknown, Refused, TryLater
from apps.connectors.chat.types import Inbound, Payload
from apps.connectors.models import Connector, Scope
from apps.connectors.platforms import PLATFORMS
from apps.conversations.intake import Accepted, Incoming
from apps.conversations.models import Audience
from apps.gateway.models import IgnoredMessage, ToldStranger
from apps.gateway.presses import take_press
from apps.runtime.sending import send_message
from apps.runtime.temporal.client import start_turn
from formation.database import in_thread
from formation.errors import Refusal
from formation.limits import ID_CHARACTERS, TEXT_CHARACTERS
from formation.metrics import MESSAGES_ACCEPTED
from formation.text import storable_json

Reason = IgnoredMessage.Reason

_STRANGER_NOTICE = "This bot is private. To use it, ask its operator to allow your id: `{id}`"
_NOTICE_SECONDS = 3
_IGNORED_KEPT = timedelta(days=30)


async def take_in(connector: Connector, payload: Payload) -> dict[str, Any]:
    """Return the response's body, once the event is stored or needs no answer. `connector` comes with its agent."""
    platform = PLATFORMS[connector.kind]
    match await platform.parse(connector, storable_json(payload)):
        case Press() as press:
            return await take_press(connector, press)
        case Inbound() as inbound:
            await _take_message(connector, inbound)
    return platform.response(payload)


async def _take_message(connector: Connector, inbound: Inbound) -> None:
    match await in_thread(_store, connector, inbound):
        case Accepted(duplicate=False) as accepted:
            MESSAGES_ACCEPTED.inc()
            if accepted.first_in_line:
                start_turn(accepted.run_id)
        case Reason.ACTOR_NOT_ALLOWED if PLATFORMS[connector.kind].open_to_strangers:
            await _tell_stranger(connector, inbound)


def _store(connector: Connector, inbound: Inbound) -> Accepted | Reason | None:
    if inbound.only_if_joined and not connector.conversations.filter(key=inbound.conversation_key).exists():
        return None
    reason = _objection(connector, inbound)
    if reason is None:
        try:
            return send_message(
                agent_id=connector.agent_id, connector_id=connector.id, incoming=_incoming(inbound)
            )
        except Refusal as refusal:
            # The platform's id names a message that is already stored, and has since been edited.
            if refusal.code == "message_conflict":
                return None
            reason = Reason(refusal.code)
    ignored = IgnoredMessage(
        connector=connector,
        conversation_key=inbound.conversation_key,
        message_id=inbound.message_id,
        actor_id=inbound.actor_id,
        reason=reason,
    )
    IgnoredMessage.objects.bulk_create([ignored], ignore_conflicts=True)
    IgnoredMessage.objects.filter(created_at__lt=Now() - _IGNORED_KEPT).delete()
    return reason


def _objection(connector: Connector, inbound: Inbound) -> Reason | None:
    if not connector.agent.enabled:
        return Reason.AGENT_DISABLED
    if not connector.allows(inbound.actor_id, outsider=inbound.outsider):
        return Reason.ACTOR_NOT_ALLOWED
    if not inbound.text.strip():
        return Reason.NO_TEXT
    if len(inbound.text) > TEXT_CHARACTERS:
        return Reason.TOO_LONG
    return None


def _incoming(inbound: Inbound) -> Incoming:
    return Incoming(
        conversation_key=inbound.conversation_key,
        message_id=inbound.message_id,
        actor_id=inbound.actor_id,
        actor_name=inbound.actor_name[:ID_CHARACTERS],
        text=inbound.text.strip(),
        audience=Audience.PRIVATE if inbound.scope == Scope.DIRECT else Audience.SHARED,
        scope=inbound.scope,
        address=inbound.address,
    )


async def _tell_stranger(connector: Connector, inbound: Inbound) -> None:
    told, is_new = await in_thread(
        ToldStranger.objects.get_or_create, connector=connector, actor_id=inbound.actor_id
    )
    if not is_new:
        return
    chat = PLATFORMS[connector.kind].chat(connector, inbound.address)
    try:
        async with asyncio.timeout(_NOTICE_SECONDS):
            await chat.post(chat.render(_STRANGER_NOTICE.format(id=inbound.actor_id))[0], marker="")
    except (TryLater, Refused):
        # They were not told, so their next message tries again.
        await in_thread(told.delete)
    except (OutcomeUnknown, TimeoutError):
        pass
