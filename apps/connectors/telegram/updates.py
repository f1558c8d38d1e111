"""What an update from Telegram means."""

import re
from typing import Any

from apps.connectors.chat.buttons import Press
from apps.connectors.chat.cache import LocalCache
from apps.connectors.chat.commands import asks_for_new_chat
from apps.connectors.chat.quotes import Quote
from apps.connectors.chat.types import Inbound
from apps.connectors.models import Connector, Scope
from apps.connectors.telegram.api import TelegramApi
from apps.connectors.telegram.buttons import parse_press
from apps.connectors.telegram.messages import MessageObject, User

# It sends Telegram's own notices, and copies a channel's posts to its discussion group.
_SERVICE_USER = 777000

_usernames: LocalCache[str] = LocalCache()


async def parse(connector: Connector, update: dict[str, Any]) -> Inbound | Press | None:
    match update:
        case {"callback_query": dict(query)}:
            return parse_press(query)
        case {"message": {"from": dict()} as fields}:
            message = MessageObject.model_validate(fields)
        case _:
            return None
    sender, files = message.sender, message.sent_files() + message.unknown_parts()
    if sender.id == _SERVICE_USER or message.is_notice:
        return None
    if message.sender_chat:
        # An anonymous admin, or someone who posts as a channel. `from` is then a bot that stands for them all.
        sender = User(id=message.sender_chat.id, first_name=message.sender_chat.title)
    if sender.is_bot:
        return None
    api = TelegramApi(connector)
    bot_id = api.token.partition(":")[0]
    text, private = message.words(), message.chat.type == "private"
    addressed = private or _is_addressed(message, bot_id, await _username(api))
    # Of an album, only the part with the caption has the mention.
    if not (addressed or message.media_group_id):
        return None
    if not private:
        username = await _username(api)
        text = re.sub(rf"^\s*@{re.escape(username)}\b[,:]?", "", text, flags=re.IGNORECASE)
    quotes = message.quotes()
    # In a group, the way to show the bot a file that is already there is to reply to it.
    if not files and message.reply_to_message:
        files = message.reply_to_message.sent_files()
    if message.forward_origin:
        text, quotes = "", [*quotes, Quote(message.author, text)]
    # A plain reply carries a thread id too, and sending to that one fails, as does sending to General.
    topic = message.message_thread_id if message.is_topic_message and message.message_thread_id != 1 else None
    return Inbound(
        conversation_key=f"{message.chat.id}:{topic}" if topic else str(message.chat.id),
        # Each bot numbers a private chat's messages from 1, and the token may be changed for another bot's.
        message_id=f"{bot_id}:{message.message_id}",
        actor_id=str(sender.id),
        actor_name=sender.name,
        text=await _as_command(api, text) or text,
        quotes=quotes,
        files=files,
        album_id=message.media_group_id,
        only_if_joined=not addressed,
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


def _is_addressed(message: MessageObject, bot_id: str, username: str) -> bool:
    quoted = message.reply_to_message
    # Every message in a topic counts as a reply to the one that created the topic.
    if quoted and quoted.sender and str(quoted.sender.id) == bot_id and not quoted.forum_topic_created:
        return True
    return any(
        named == bot_id or named.lower().endswith(f"@{username.lower()}") for named in message.mentions()
    )
