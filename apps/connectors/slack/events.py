"""Events from Slack, over HTTP or Socket Mode."""

import asyncio
import hmac
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote_to_bytes

from django.utils.crypto import constant_time_compare
from pydantic import BaseModel

from apps.connectors.chat.buttons import Press
from apps.connectors.chat.cache import LocalCache
from apps.connectors.chat.errors import PlatformError
from apps.connectors.chat.types import Inbound, Payload, ShortId
from apps.connectors.models import Connector, Scope
from apps.connectors.slack.api import SlackApi
from apps.connectors.slack.buttons import parse_press
from apps.connectors.slack.messages import (
    NEW_MESSAGE_SUBTYPES,
    NOTICE_SUBTYPES,
    SLACKS_OWN_USERS,
    SlackMessage,
    as_typed,
)
from apps.connectors.slack.names import names_of
from formation.errors import Refusal
from formation.json_body import parse_object

_CLOCK_TOLERANCE_SECONDS = 300
# Slack wants its acknowledgement within three seconds.
_LOOKUP_SECONDS = 1.5
_NAMES_SECONDS = 1
_SCOPES = {"im": Scope.DIRECT, "app_home": Scope.DIRECT, "mpim": Scope.CHATS}

_bot_users: LocalCache[str] = LocalCache()


class _Profile(BaseModel):
    display_name: str = ""
    real_name: str = ""


class _Event(SlackMessage):
    type: str
    channel: ShortId
    ts: ShortId
    user: ShortId
    subtype: str | None = None
    channel_type: str = ""
    thread_ts: ShortId | None = None
    parent_user_id: str | None = None
    user_team: str | None = None
    team: str | None = None
    user_profile: _Profile = _Profile()


class _Authorization(BaseModel):
    user_id: str
    is_bot: bool = False


class _Callback(BaseModel):
    team_id: ShortId
    event: _Event
    authorizations: list[_Authorization] = []


async def receive(connector: Connector, headers: Mapping[str, str], body: bytes) -> Payload:
    timestamp = headers.get("X-Slack-Request-Timestamp", "")
    secret = connector.credential("signing_secret")
    expected = "v0=" + hmac.digest(secret.encode(), f"v0:{timestamp}:".encode() + body, "sha256").hex()
    if not secret or not constant_time_compare(headers.get("X-Slack-Signature", ""), expected):
        raise Refusal(
            401, "invalid_signature", "The signature does not match the connection's signing_secret."
        )
    if not timestamp.isdecimal() or abs(time.time() - float(timestamp)) > _CLOCK_TOLERANCE_SECONDS:
        raise Refusal(
            401, "stale_timestamp", "X-Slack-Request-Timestamp is over 300 s from this server's clock."
        )
    # A button's press comes as a form, to the same URL.
    if body.startswith(b"payload="):
        body = unquote_to_bytes(body.removeprefix(b"payload=").partition(b"&")[0].replace(b"+", b" "))
    return parse_object(body)


def response(payload: Payload) -> dict[str, Any]:
    return {"challenge": payload.get("challenge")} if payload.get("type") == "url_verification" else {}


async def parse(connector: Connector, payload: dict[str, Any]) -> Inbound | Press | None:
    """A mention comes as two events, `app_mention` and `message`. Both give the same message id."""
    match payload:
        case {"type": "block_actions"}:
            return parse_press(payload)
        case {"event": {"type": "message" | "app_mention", "user": str()} as fields}:
            if (
                fields.get("bot_id")
                or fields.get("hidden")
                or str(fields.get("subtype")).startswith(NOTICE_SUBTYPES)
            ):
                return None
        case _:
            return None
    callback = _Callback.model_validate(payload)
    event = callback.event
    bot_user = await _bot_user(connector, callback)
    mention = re.compile(rf"<@{re.escape(bot_user)}(?:\|[^<>]*)?>(?:[,:]?[ ])?")
    scope = await _scope(connector, event)
    direct = scope == Scope.DIRECT
    addressed = direct or event.type == "app_mention" or bool(mention.search(event.markup()))
    # Another subtype's text may be Slack's and not the sender's, so it gets only the notice.
    is_known = event.subtype in NEW_MESSAGE_SUBTYPES
    said = event if is_known else SlackMessage()
    follows_up = is_known and event.thread_ts and not event.text.lstrip().startswith("<@")
    if event.user in (bot_user, *SLACKS_OWN_USERS) or not (addressed or follows_up):
        return None

    # Slack streams only into a thread. A DM that is not streamed is answered where it was asked.
    thread_ts = event.thread_ts or (None if direct and not connector.streaming_enabled else event.ts)
    # The sender's team may be given as an organisation (E...), which is no recipient.
    team = next((team for team in (event.user_team, event.team) if team and team[0] == "T"), callback.team_id)
    own_name = event.user_profile.display_name or event.user_profile.real_name
    unnamed = [user for user in [event.user] * (not own_name) + said.mentioned() if user != bot_user]
    names = await names_of(SlackApi(connector), unnamed, seconds=_NAMES_SECONDS)
    called = addressed or event.parent_user_id == bot_user
    return Inbound(
        conversation_key=event.channel if direct else f"{event.channel}:{thread_ts}",
        message_id=event.ts,
        actor_id=event.user,
        actor_name=own_name or names.get(event.user, ""),
        text=as_typed(mention.sub("", said.markup()), names),
        quotes=said.quotes(names),
        files=said.sent_files() + said.unknown_parts(),
        scope=scope,
        address={
            "channel": event.channel,
            "ts": event.ts,
            "thread_ts": thread_ts,
            "recipient": {} if direct else {"recipient_user_id": event.user, "recipient_team_id": team},
        },
        joins_thread=is_known and called and not direct and thread_ts != event.ts,
        only_if_joined=not called,
    )


async def _bot_user(connector: Connector, callback: _Callback) -> str:
    for authorization in callback.authorizations:
        if authorization.is_bot:
            return authorization.user_id
    api = SlackApi(connector)

    async def ask() -> str:
        return (await api.call("auth.test"))["user_id"]

    return await _bot_users.get(api.token, ask, newer_than=3600)


async def _scope(connector: Connector, event: _Event) -> Scope:
    if event.channel_type:
        return _SCOPES.get(event.channel_type, Scope.ALL)
    # `app_mention` does not say what kind of channel it is in.
    if event.channel.startswith("D"):
        return Scope.DIRECT
    if connector.streaming_scope != Scope.CHATS:
        return Scope.ALL
    try:
        async with asyncio.timeout(_LOOKUP_SECONDS):
            info = await SlackApi(connector).call("conversations.info", channel=event.channel)
    except (PlatformError, TimeoutError):
        return Scope.ALL
    return Scope.CHATS if info.get("channel", {}).get("is_mpim") else Scope.ALL
