"""From a connection's kind to its platform's code."""

from collections.abc import Awaitable, Callable
from typing import Any

from apps.connectors.chat.types import Address, Chat, Inbound
from apps.connectors.models import Connector, Kind
from apps.connectors.slack import events
from apps.connectors.slack.chat import SlackChat
from apps.connectors.teams import activities
from apps.connectors.teams.chat import TeamsChat
from apps.connectors.telegram import updates
from apps.connectors.telegram.chat import TelegramChat

PARSERS: dict[str, Callable[[Connector, dict[str, Any]], Awaitable[Inbound | None]]] = {
    Kind.SLACK: events.parse,
    Kind.TELEGRAM: updates.parse,
    Kind.TEAMS: activities.parse,
}
CHATS: dict[str, Callable[[Connector, Address], Chat]] = {
    Kind.SLACK: SlackChat,
    Kind.TELEGRAM: TelegramChat,
    Kind.TEAMS: TeamsChat,
}
