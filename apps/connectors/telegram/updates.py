"""What an update from Telegram means."""

import re
from typing import Any

from pydantic import BaseModel, Field

from apps.connectors.chat.buttons import Press
from apps.connectors.chat.cache import LocalCache
from apps.connectors.chat.commands import asks_for_new_chat
from apps.connectors.chat.types import Inbound
from apps.connectors.models import Connector, Scope
from apps.connectors.telegram.api import TelegramApi
from apps.connectors.telegram.buttons import parse_press

_usernames: LocalCache[str] = LocalCache()


class _User(BaseModel):
    id: int
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""


class _Chat(BaseModel):
    id: int
    type: str
    title: str = ""


class _Entity(BaseModel):
    type: str
    offset: int
    length: int
    user: _User | None = None


class _Quoted(BaseModel):
    sender: _User | None = Field(None, alias="from")
    forum_topic_created: Any = None


class _Message(BaseModel):
    message_id: int
    sender: _User = Field(alias="from")
    sender_chat: _Chat | None = None
    chat: _Chat
    text: str = ""
    caption: str = ""
    entities: list[_Entity] = []
    caption_entities: list[_Entity] = []
    message_thread_id: int | None = None
    is_topic_message: bool = False
    reply_to_message: _Quoted | None = None


async def parse(connector: Connector, update: dict[str, Any]) -> Inbound | Press | None:
    match update:
        case {"callback_query": dict(query)}:
            return parse_press(query)
        case {"message": {"from": dict()} as fields}:
            message = _Message.model_validate(fields)
        case _:
            return None
    sender = message.sender
    if message.sender_chat:
        # An anonymous admin, or someone who posts as a channel. `from` is then a bot that stands for them all.
        sender = _User(id=message.sender_chat.id, first_name=message.sender_chat.title)
    if sender.is_bot:
        return None
    api = TelegramApi(connector)
    bot_id = api.token.partition(":")[0]
    text, private = message.text or message.caption, message.chat.type == "private"
    if not private:
        username = await _username(api)
        if not _is_addressed(message, bot_id, username):
            return None
        text = re.sub(rf"^\s*@{re.escape(username)}\b[,:]?", "", text, flags=re.IGNORECASE)
    # A plain reply carries a thread id too, and sending to that one fails, as does sending to General.
    topic = message.message_thread_id if message.is_topic_message and message.message_thread_id != 1 else None
    return Inbound(
        conversation_key=f"{message.chat.id}:{topic}" if topic else str(message.chat.id),
        # Each bot numbers a private chat's messages from 1, and the token may be changed for another bot's.
        message_id=f"{bot_id}:{message.message_id}",
        actor_id=str(sender.id),
        actor_name=f"{sender.first_name} {sender.last_name}".strip(),
        text=await _as_command(api, text) or text,
        scope=Scope.DIRECT if private else Scope.CHATS,
        address={
            "chat_id": message.chat.id,
            "topic_id": topic,
            "reply_to": None if private else message.message_id,
        },
    )


async def _as_command(api: TelegramApi, text: str) -> str | None:
    """A command without the bot's name, which may follow it, as in `/new@acme_bot`."""
    found = re.search(r"@(\w+)[,:]?", text)
    if found and asks_for_new_chat(command := text.replace(found[0], "", 1)):
        return command if found[1].lower() == (await _username(api)).lower() else None
    return None


async def _username(api: TelegramApi) -> str:
    async def ask() -> str:
        return (await api.call("getMe"))["username"]

    return await _usernames.get(api.token, ask, newer_than=3600)


def _is_addressed(message: _Message, bot_id: str, username: str) -> bool:
    quoted = message.reply_to_message
    # Every message in a topic counts as a reply to the one that created the topic.
    if quoted and quoted.sender and str(quoted.sender.id) == bot_id and not quoted.forum_topic_created:
        return True
    units = (message.text or message.caption).encode("utf-16-le")
    for entity in message.entities or message.caption_entities:
        named = units[2 * entity.offset : 2 * (entity.offset + entity.length)].decode("utf-16-le", "replace")
        if entity.type in ("mention", "bot_command") and named.lower().endswith(f"@{username.lower()}"):
            return True
        if entity.user and str(entity.user.id) == bot_id:
            return True
    return False
