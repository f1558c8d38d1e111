"""Finding what is stored about one person."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from apps.connectors.models import Connector
from apps.conversations.models import Attachment, Audience, Conversation, Message
from apps.conversations.parts import Aside, parts_of
from apps.conversations.people import conversations_with, quoting, written_by
from apps.gateway.models import IgnoredMessage, ToldStranger
from apps.tools.models import Credential
from apps.usage.models import DailyUsage

_EDGES = ("", " ", "  ", "\N{NO-BREAK SPACE}")


@dataclass(frozen=True)
class Actor:
    """One id on two connections may be two people."""

    connector: Connector
    id: str

    @property
    def messages(self) -> QuerySet[Message]:
        return written_by(self.id).filter(conversation__connector=self.connector, removed=False)

    @property
    def private_conversations(self) -> QuerySet[Conversation]:
        return self.connector.conversations.filter(audience=Audience.PRIVATE, actor_id=self.id)

    @property
    def shared_conversations(self) -> QuerySet[Conversation]:
        """Those in which they wrote, or got a notice."""
        return self.connector.conversations.filter(
            audience=Audience.SHARED, pk__in=conversations_with(self.id)
        )

    def thread_messages(self) -> Iterator[dict[str, str]]:
        """What they wrote above someone's mention of the agent, which is kept with that mention."""
        mentions = quoting(self.id).filter(conversation__connector=self.connector).order_by("created_at")
        for key, parts in mentions.values_list("conversation__key", "parts"):
            quotes = (quote for aside in parts_of(Aside, parts) for quote in aside.quotes)
            yield from ({"conversation_key": key, **one} for one in quotes if one["actor_id"] == self.id)

    @property
    def files(self) -> QuerySet[Attachment]:
        """With the uploads that no message names."""
        return Attachment.objects.filter(connector=self.connector, actor_id=self.id)

    @property
    def ignored_messages(self) -> QuerySet[IgnoredMessage]:
        return self.connector.ignored_messages.filter(actor_id=self.id)

    @property
    def usage(self) -> QuerySet[DailyUsage]:
        return DailyUsage.objects.filter(connector_id=self.connector.pk, actor_id=self.id)

    def counts(self) -> dict[str, int]:
        names = ("messages", "private_conversations", "shared_conversations", "files", "ignored_messages")
        return {name: getattr(self, name).count() for name in names}


def spellings_of(term: str) -> list[str]:
    """The ids that a search may mean. A space at the edge may be a slip of the searcher's, or of the app's."""
    # As pages show such a space.
    typed = re.sub(r"^␣+|␣+$", lambda marks: " " * len(marks[0]), term.strip())
    bare = typed.strip()
    padded = [f"{before}{bare}{after}" for before in _EDGES for after in _EDGES if before or after]
    stored = Message.objects.filter(belongs_to__in=padded, run=None).values_list("belongs_to", flat=True)
    return sorted({term, term.strip(), typed, bare, *stored.distinct()} - {""})


def actors_with_id(actor_id: str, connectors: QuerySet[Connector]) -> list[Actor]:
    """One for each of the connections that has stored something under that id."""
    by_id = connectors.select_related("agent").order_by("created_at").in_bulk()
    written_in = Conversation.objects.filter(pk__in=conversations_with(actor_id))
    found = set(written_in.values_list("connector", flat=True))
    model: Any
    for model in (Conversation, Attachment, IgnoredMessage, ToldStranger, DailyUsage, Credential):
        rows = model.objects.filter(connector_id__in=by_id, actor_id=actor_id)
        found.update(rows.values_list("connector_id", flat=True).distinct())
    return [Actor(connector, actor_id) for pk, connector in by_id.items() if pk in found]
