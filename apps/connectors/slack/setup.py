"""Creating a Slack app, and checking one."""

import json
import re
from collections.abc import Mapping
from typing import Any

from apps.connectors.chat.errors import PlatformError
from apps.connectors.chat.types import Finding
from apps.connectors.models import Connector
from apps.connectors.slack.api import SlackApi

# Each scope, and what fails without it.
_SCOPES = {
    "chat:write": "answer",
    "app_mentions:read": "hear mentions",
    "im:history": "hear direct messages",
    "channels:history": "read threads in public channels",
    "groups:history": "read threads in private channels",
    "mpim:history": "read threads in group DMs",
    "mpim:read": "tell a group DM from a channel",
    "users:read": "know people by name",
    "files:read": "read the files that people send",
}
_EVENTS = ["app_mention", "message.im", "message.channels", "message.groups", "message.mpim"]


def context(agent_name: str, intake_url: str, credentials: Mapping[str, str]) -> dict[str, Any]:
    """For Socket Mode if the connection has an app token, or Slack could not post to this server."""
    socket_mode = "app_token" in credentials or not intake_url.startswith("https://")
    return {
        "socket_mode": socket_mode,
        "manifest": _manifest(agent_name, None if socket_mode else intake_url),
    }


def _manifest(name: str, request_url: str | None) -> str:
    """An app that posts its events and button presses to `request_url`, or without one uses Socket Mode."""
    destination = {"request_url": request_url} if request_url else {}
    app = {
        "display_information": {"name": name[:35]},
        "features": {
            "bot_user": {
                "display_name": re.sub(r"[^a-z0-9._-]+", "-", name.lower()).strip("-")[:80] or "agent"
            },
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        },
        "oauth_config": {"scopes": {"bot": list(_SCOPES)}},
        "settings": {
            "event_subscriptions": {**destination, "bot_events": _EVENTS},
            "interactivity": {"is_enabled": True, **destination},
            "socket_mode_enabled": request_url is None,
            "token_rotation_enabled": False,
        },
    }
    return json.dumps(app, indent=2, ensure_ascii=False)


async def check(connector: Connector) -> list[Finding]:
    findings = await _check_bot_token(connector)
    if connector.credential("app_token"):
        findings.append(await _check_app_token(connector))
    return findings


async def _check_bot_token(connector: Connector) -> list[Finding]:
    api = SlackApi(connector)
    remedy = "Copy the Bot User OAuth Token (xoxb-...) from OAuth & Permissions."
    try:
        identity = await api.call("auth.test")
    except PlatformError as error:
        return [Finding.of("bot_token", error, remedy)]
    if not identity.get("bot_id"):
        return [Finding(False, f"bot_token is not a bot's token. {remedy}")]
    return [
        Finding(True, f"bot_token belongs to @{identity.get('user')} in {identity.get('team')}."),
        *(
            Finding(False, f"Without the scope {scope} the bot cannot {use}. Add it and reinstall the app.")
            for scope, use in _SCOPES.items()
            if api.scopes is not None and scope not in api.scopes
        ),
    ]


async def _check_app_token(connector: Connector) -> Finding:
    try:
        await SlackApi(connector, "app_token").call("apps.connections.open")
    except PlatformError as error:
        remedy = "Under Basic Information, make an app-level token (xapp-...) with connections:write."
        return Finding.of("app_token", error, remedy)
    return Finding(True, "app_token can open a Socket Mode connection.")
