"""Activities from Teams."""

import html
import re
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from apps.connectors.chat.buttons import Press
from apps.connectors.chat.quotes import Quote
from apps.connectors.chat.types import Inbound, ShortId
from apps.connectors.models import Connector, Scope
from apps.connectors.teams.buttons import pressed_button
from apps.connectors.teams.files import sent_files
from apps.connectors.teams.html_body import HtmlBody

_SCOPES = {"personal": Scope.DIRECT, "groupChat": Scope.CHATS}
_MENTION = re.compile(r"<at>([^<]*)</at>")
_QUOTE_MARK = re.compile(r"<quoted messageId=[^<>]*>")

_LongId = Annotated[str, StringConstraints(pattern=r"^[!-~]{1,256}$")]


class _Fields(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Account(_Fields):
    id: _LongId
    name: str | None = None
    aad_object_id: ShortId | None = None


class _Conversation(_Fields):
    id: _LongId
    conversation_type: str = ""
    tenant_id: str = ""


class _Quote(_Fields):
    sender_id: str | None = None
    sender_name: str | None = None
    preview: str | None = None


class _Entity(_Fields):
    type: str
    text: str | None = None
    mentioned: _Account | None = None
    quoted_reply: _Quote = _Quote()


class _Tenant(_Fields):
    id: str = ""


class _ChannelData(_Fields):
    tenant: _Tenant = _Tenant()


class _Activity(_Fields):
    id: _LongId
    service_url: str
    sender: _Account = Field(alias="from")
    recipient: _Account
    conversation: _Conversation
    text: str | None = None
    entities: list[_Entity] = []
    attachments: list[dict[str, Any]] | None = None
    channel_data: _ChannelData = _ChannelData()


async def parse(connector: Connector, payload: dict[str, Any]) -> Inbound | Press | None:
    button = pressed_button(payload)
    # An Azure bot has other channels, such as Web Chat, where a sender chooses their own id.
    if payload.get("channelId") != "msteams" or not (button or payload.get("type") == "message"):
        return None
    activity = _Activity.model_validate(payload)
    bot, sender, conversation = activity.recipient.id, activity.sender, activity.conversation
    actor_id = sender.aad_object_id or sender.id
    tenant = conversation.tenant_id or activity.channel_data.tenant.id
    # Anyone who knows a bot's id can install it in an organisation of their own.
    outsider = tenant.lower() != connector.credential("tenant_id").lower()
    if button:
        return Press(button=button, actor_id=actor_id, address={}, outsider=outsider)
    scope = _SCOPES.get(conversation.conversation_type, Scope.ALL)
    text = _QUOTE_MARK.sub("", activity.text or "")
    addressed = scope == Scope.DIRECT
    for entity in activity.entities:
        if entity.mentioned and entity.mentioned.id == bot:
            addressed = True
            if entity.text:
                text = re.sub(rf"{re.escape(entity.text)}(?:[,:](?=\s|&nbsp;))?", "", text)
        addressed |= entity.quoted_reply.sender_id == bot
    follows_up = ";messageid=" in conversation.id and not text.lstrip().startswith("<at>")
    # Bots' ids begin with 28, and people's with 29.
    if sender.id.startswith("28:") or not (addressed or follows_up):
        return None
    attachments = activity.attachments or []
    body = HtmlBody(
        "".join(str(one.get("content")) for one in attachments if one.get("contentType") == "text/html")
    )
    quoted = [entity.quoted_reply for entity in activity.entities]
    quotes = [Quote(one.sender_name or "", _as_typed(one.preview)) for one in quoted if one.preview]
    return Inbound(
        conversation_key=conversation.id,
        message_id=activity.id,
        actor_id=actor_id,
        actor_name=sender.name or "",
        text=body.with_addresses(_as_typed(text)),
        quotes=quotes or body.quotes(),
        files=list(sent_files(attachments)),
        scope=scope,
        address={
            "service_url": activity.service_url,
            "conversation_id": conversation.id,
            "activity_id": activity.id,
            "bot_id": bot,
            "personal": scope == Scope.DIRECT,
        },
        only_if_joined=not addressed,
        outsider=outsider,
    )


def _as_typed(text: str) -> str:
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), _MENTION.sub(r"@\1", text))
