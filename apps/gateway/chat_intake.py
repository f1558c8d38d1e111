"""Taking in a chat platform's event, however it arrived. Taking one in twice changes nothing."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db.models.functions import Now

from apps.connectors.chat.buttons import Press
from apps.connectors.chat.commands import asks_for_new_chat
from apps.connectors.chat.files import TURNED_OFF, screened
from apps.connectors.chat.quotes import with_quotes
from apps.connectors.chat.types import Inbound, Payload
from apps.connectors.models import Connector, Scope
from apps.connectors.platforms import PLATFORMS
from apps.conversations.files import File
from apps.conversations.intake import Accepted, Incoming
from apps.conversations.models import Audience
from apps.delivery.wording import NEW_CHAT, OVER_BUDGET, TOO_LONG, TOO_MANY_QUEUED, unread_notice
from apps.gateway.chat_notices import post_notice, tell_stranger
from apps.gateway.models import IgnoredMessage
from apps.gateway.presses import take_press
from apps.runtime.sending import NewChat, send_message, start_new_chat
from formation.database import in_thread
from formation.errors import Refusal
from formation.limits import ID_CHARACTERS, TEXT_CHARACTERS
from formation.metrics import MESSAGES_ACCEPTED
from formation.text import storable_json

Reason = IgnoredMessage.Reason

_IGNORED_KEPT = timedelta(days=30)


async def take_in(connector: Connector, payload: Payload) -> dict[str, Any]:
    """Return the response's body, once the event is stored or needs no answer. `connector` comes with its agent."""
    platform = PLATFORMS[connector.kind]
    match await platform.parse(connector, storable_json(payload)):
        case Press() as press:
            return await take_press(connector, press)
        case Inbound() as inbound:
            await _take_message(connector, replace(inbound, files=screened(connector, inbound.files)))
    return platform.response(payload)


async def _take_message(connector: Connector, inbound: Inbound) -> None:
    match await in_thread(_store, connector, inbound):
        case Accepted(duplicate=False):
            MESSAGES_ACCEPTED.inc()
        case NewChat(acknowledged=False):
            await post_notice(connector, inbound, NEW_CHAT)
        case Reason.ACTOR_NOT_ALLOWED if PLATFORMS[connector.kind].open_to_strangers:
            await tell_stranger(connector, inbound)
        case Reason.NO_TEXT:
            problems = [(file.name, file.problem) for file in inbound.files]
            await post_notice(connector, inbound, unread_notice(problems, nothing_else=True))
        case Reason.TOO_LONG:
            await post_notice(connector, inbound, TOO_LONG)
        case Reason.TOO_MANY_QUEUED:
            await post_notice(connector, inbound, TOO_MANY_QUEUED)
        case Reason.OVER_BUDGET:
            await post_notice(connector, inbound, OVER_BUDGET)


def _store(connector: Connector, inbound: Inbound) -> Accepted | NewChat | Reason | None:
    incoming = _incoming(inbound)
    if inbound.only_if_joined and not _has_joined(connector, incoming):
        return None
    reason = _objection(connector, inbound, incoming)
    if reason is None:
        try:
            if asks_for_new_chat(inbound.text):
                return start_new_chat(connector_id=connector.id, incoming=incoming)
            return send_message(agent_id=connector.agent_id, connector_id=connector.id, incoming=incoming)
        except Refusal as refusal:
            # The platform's id names a message that is already stored, and has since been edited.
            if refusal.code == "message_conflict":
                return None
            reason = Reason(refusal.code)
    # Someone who is not allowed is told once by other means, which try again if that fails.
    return reason if _record(connector, inbound, reason) or reason == Reason.ACTOR_NOT_ALLOWED else None


def _has_joined(connector: Connector, incoming: Incoming) -> bool:
    if incoming.album_id:
        return incoming.album_so_far(connector.id).exists()
    return connector.conversations.filter(key=incoming.conversation_key).exists()


def _record(connector: Connector, inbound: Inbound, reason: Reason) -> bool:
    """False for a repeat, and for the rest of an album."""
    IgnoredMessage.objects.filter(created_at__lt=Now() - _IGNORED_KEPT).delete()
    _, is_new = IgnoredMessage.objects.get_or_create(
        connector=connector,
        conversation_key=inbound.conversation_key,
        message_id=inbound.album_id[:ID_CHARACTERS] or inbound.message_id,
        defaults={"actor_id": inbound.actor_id, "reason": reason},
    )
    return is_new


def _objection(connector: Connector, inbound: Inbound, incoming: Incoming) -> Reason | None:
    if not connector.agent.enabled:
        return Reason.AGENT_DISABLED
    if not connector.allows(inbound.actor_id, outsider=inbound.outsider):
        return Reason.ACTOR_NOT_ALLOWED
    if not _may_be_readable(connector, incoming):
        return Reason.NO_TEXT
    if len(incoming.text) > TEXT_CHARACTERS:
        return Reason.TOO_LONG
    return None


def _may_be_readable(connector: Connector, incoming: Incoming) -> bool:
    if incoming.text or incoming.joins_thread or any(file.source for file in incoming.downloads):
        return True
    # The rest of its album may be, whether that is still to come or already here.
    return bool(incoming.album_id) and (
        any(file.problem != TURNED_OFF for file in incoming.downloads) or _has_joined(connector, incoming)
    )


def _incoming(inbound: Inbound) -> Incoming:
    return Incoming(
        conversation_key=inbound.conversation_key,
        message_id=inbound.message_id,
        actor_id=inbound.actor_id,
        actor_name=inbound.actor_name[:ID_CHARACTERS],
        text=with_quotes(inbound.text, inbound.quotes),
        audience=Audience.PRIVATE if inbound.scope == Scope.DIRECT else Audience.SHARED,
        scope=inbound.scope,
        address=inbound.address,
        downloads=[
            File(name=file.name, source=None if file.problem else file.source, problem=file.problem)
            for file in inbound.files
        ],
        album_id=inbound.album_id,
        joins_thread=inbound.joins_thread,
    )
