"""Taking in a chat platform's event, however it arrived. Taking one in twice changes nothing."""

from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from apps.chats import albums
from apps.chats.gathering import pending_in
from apps.chats.notices import post_notice, resend_refused_notice
from apps.chats.unattended import start_downloads
from apps.connectors.capabilities import Capability
from apps.connectors.chat.buttons import Press
from apps.connectors.chat.commands import asks_for_new_chat
from apps.connectors.chat.files import TURNED_OFF, screened
from apps.connectors.chat.quotes import with_quotes
from apps.connectors.chat.types import Inbound, Payload
from apps.connectors.models import Connector, Scope
from apps.connectors.platforms import PLATFORMS
from apps.conversations.intake import Incoming, lock_or_create
from apps.conversations.models import Audience, Input, Message
from apps.conversations.parts import File
from apps.delivery.wording import OVER_BUDGET, STRANGER, TOO_LONG, TOO_MANY_QUEUED, WRONG_CODE, unread_notice
from apps.gateway.models import IgnoredMessage, ToldStranger
from apps.gateway.presses import take_press
from apps.runtime import signing_in
from apps.runtime.sending import send_message, start_new_chat
from apps.tools import credentials
from formation.database import in_thread
from formation.errors import Refusal
from formation.limits import ID_CHARACTERS, TEXT_CHARACTERS
from formation.metrics import MESSAGES_ACCEPTED
from formation.text import storable_json

Reason = IgnoredMessage.Reason

_IGNORED_KEPT = timedelta(days=30)
_NOTICES = {
    Reason.TOO_LONG: TOO_LONG,
    Reason.TOO_MANY_QUEUED: TOO_MANY_QUEUED,
    Reason.OVER_BUDGET: OVER_BUDGET,
}


async def take_in(connector: Connector, payload: Payload) -> dict[str, Any]:
    """Return the response's body, once the event is stored or needs no answer. `connector` comes with its agent."""
    platform = PLATFORMS[connector.kind]
    match await platform.parse(connector, storable_json(payload)):
        case Press() as press:
            return await take_press(connector, press)
        case Inbound() as inbound:
            inbound = replace(inbound, files=screened(connector, inbound.files))
            if (paused := await in_thread(_take_message, connector, inbound)) and inbound.files:
                await start_downloads(paused)
    return platform.response(payload)


def _take_message(connector: Connector, inbound: Inbound) -> UUID | None:
    """The conversation's id, if the message was stored there for people to answer."""
    incoming = _incoming(inbound)
    if Capability.SIGN_IN in connector.capabilities and (code := credentials.code_in(inbound.text)):
        _take_code(connector, inbound, incoming, code)
        return None
    if inbound.only_if_joined and not _has_joined(connector, inbound, incoming):
        return None
    reason = _objection(connector, inbound, incoming)
    if reason is None:
        try:
            return _accept(connector, inbound, incoming)
        except Refusal as refusal:
            # The platform's id names a message that is already stored, and has since been edited or erased.
            if refusal.code == "message_conflict":
                return None
            reason = Reason(refusal.code)
    IgnoredMessage.objects.filter(created_at__lt=Now() - _IGNORED_KEPT).delete()
    with transaction.atomic():
        if _record(connector, inbound, reason):
            _tell(connector, inbound, incoming, reason)
    return None


@transaction.atomic
def _accept(connector: Connector, inbound: Inbound, incoming: Incoming) -> UUID | None:
    if asks_for_new_chat(inbound.text) and not lock_or_create(connector.id, incoming).paused:
        start_new_chat(connector_id=connector.id, incoming=incoming)
        return None
    if inbound.album_id:
        lock_or_create(connector.id, incoming)
        if albums.join(inbound.album_id, connector.id, incoming):
            return None
    accepted = send_message(agent_id=connector.agent_id, connector_id=connector.id, incoming=incoming)
    if not accepted.duplicate:
        transaction.on_commit(MESSAGES_ACCEPTED.inc)
        if inbound.album_id:
            albums.begin(inbound.album_id, accepted.message)
    return None if accepted.run_id else accepted.message.conversation_id


def _take_code(connector: Connector, inbound: Inbound, incoming: Incoming, code: str) -> None:
    actor = credentials.Person(connector_id=connector.id, actor_id=inbound.actor_id)
    credentials.void_if_anothers(actor, code)
    if not (connector.agent.enabled and connector.allows(inbound.actor_id, outsider=inbound.outsider)):
        return
    repeat = connector.ignored_messages.filter(
        conversation_key=inbound.conversation_key, message_id=inbound.message_id
    )
    with transaction.atomic():
        if repeat.exists() or credentials.was_redeemed(actor, code).exists():
            return
        is_good = signing_in.bring_code(actor, code, Input.objects.all())
        if not is_good and _record(connector, inbound, Reason.WRONG_CODE) and not inbound.only_if_joined:
            post_notice(connector, incoming, WRONG_CODE)


def _has_joined(connector: Connector, inbound: Inbound, incoming: Incoming) -> bool:
    if inbound.album_id:
        return albums.items_of(inbound.album_id, connector.id, incoming).exists()
    # A notice does not call the agent into a thread.
    conversation = connector.conversations.filter(key=incoming.conversation_key)
    return conversation.filter(Q(revoked=True) | Q(messages__kind=Message.Kind.INCOMING)).exists()


def _record(connector: Connector, inbound: Inbound, reason: Reason) -> bool:
    """False for a repeat, and for the rest of an album."""
    _, is_new = IgnoredMessage.objects.get_or_create(
        connector=connector,
        conversation_key=inbound.conversation_key,
        message_id=inbound.album_id[:ID_CHARACTERS] or inbound.message_id,
        defaults={"actor_id": inbound.actor_id, "reason": reason},
    )
    return is_new


def _tell(connector: Connector, inbound: Inbound, incoming: Incoming, reason: Reason) -> None:
    if reason in _NOTICES:
        post_notice(connector, incoming, _NOTICES[reason])
    elif reason == Reason.NO_TEXT:
        problems = [(file.name, file.problem) for file in inbound.files]
        post_notice(connector, incoming, unread_notice(problems, nothing_else=True))
    elif reason == Reason.ACTOR_NOT_ALLOWED and PLATFORMS[connector.kind].open_to_strangers:
        _, is_new = ToldStranger.objects.get_or_create(connector=connector, actor_id=inbound.actor_id)
        if is_new:
            post_notice(connector, incoming, STRANGER.format(id=inbound.actor_id))
        else:
            resend_refused_notice(connector, incoming)


def _objection(connector: Connector, inbound: Inbound, incoming: Incoming) -> Reason | None:
    if not connector.agent.enabled:
        return Reason.AGENT_DISABLED
    if not connector.allows(inbound.actor_id, outsider=inbound.outsider):
        return Reason.ACTOR_NOT_ALLOWED
    if not _may_be_readable(connector, inbound, incoming):
        return Reason.NO_TEXT
    if len(incoming.text) > TEXT_CHARACTERS:
        return Reason.TOO_LONG
    return None


def _may_be_readable(connector: Connector, inbound: Inbound, incoming: Incoming) -> bool:
    if incoming.text or inbound.joins_thread or any(file.source for file in incoming.downloads):
        return True
    # Staff should see that something was sent, and the agent must not speak up.
    paused = connector.conversations.filter(key=incoming.conversation_key, paused_at__isnull=False)
    if incoming.downloads and paused.exists():
        return True
    # The rest of its album may be, whether that is still to come or already here.
    return bool(inbound.album_id) and (
        any(file.problem != TURNED_OFF for file in incoming.downloads)
        or _has_joined(connector, inbound, incoming)
    )


def _incoming(inbound: Inbound) -> Incoming:
    return Incoming(
        conversation_key=inbound.conversation_key,
        message_id=inbound.message_id,
        actor_id=inbound.actor_id,
        actor_name=inbound.actor_name[:ID_CHARACTERS],
        text=credentials.without_codes(with_quotes(inbound.text, inbound.quotes)),
        audience=Audience.PRIVATE if inbound.scope == Scope.DIRECT else Audience.SHARED,
        scope=inbound.scope,
        address=inbound.address,
        downloads=[
            File(name=file.name, source=None if file.problem else file.source, problem=file.problem)
            for file in inbound.files
        ],
        pending=pending_in(inbound),
    )
