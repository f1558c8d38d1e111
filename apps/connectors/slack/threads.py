"""What was said in a thread before the agent was called into it."""

from contextlib import suppress

from pydantic import ValidationError

from apps.connectors.chat.quotes import Quote
from apps.connectors.chat.types import Address
from apps.connectors.models import Connector
from apps.connectors.slack.chat import SlackChat
from apps.connectors.slack.messages import NEW_MESSAGE_SUBTYPES, SLACKS_OWN_USERS, SlackMessage
from apps.connectors.slack.names import names_of
from formation.text import storable_json

# Slack lists the oldest first, so the latest can be had only by reading up to them.
_MOST_READ = 1000
_MOST_KEPT = 50
_NAMES_SECONDS = 3


class _Listed(SlackMessage):
    ts: str
    user: str = ""
    username: str = ""
    subtype: str | None = None

    @property
    def author(self) -> str:
        return self.user or self.bot_id or ""

    def is_allowed(self, connector: Connector) -> bool:
        """`*` means people. An app, such as one that posts alerts, must be listed by id."""
        is_app = bool(self.bot_id) or self.user in SLACKS_OWN_USERS
        said = self.subtype in (*NEW_MESSAGE_SUBTYPES, "bot_message")
        return said and connector.allows(self.author, outsider=is_app)


async def earlier_messages(connector: Connector, address: Address, after: str) -> list[Quote]:
    chat, read = SlackChat(connector, address), 0
    allowed: list[_Listed] = []
    async for fields in chat.messages(oldest=after or None, latest=address["ts"]):
        # Apps write messages of many shapes, and an odd one must not cost the answer.
        with suppress(ValidationError):
            message = _Listed.model_validate(storable_json(fields))
            if after < message.ts < address["ts"] and message.is_allowed(connector):
                allowed.append(message)
        if (read := read + 1) >= _MOST_READ:
            break
    del allowed[1:-_MOST_KEPT]
    people = [user for one in (*allowed[:1], *allowed[::-1]) for user in (one.user, *one.mentioned()) if user]
    names = await names_of(chat.api, people, seconds=_NAMES_SECONDS)
    return [
        Quote(names.get(one.user) or one.username or one.author, text, one.author)
        for one in allowed
        if (text := one.in_full(names))
    ]
