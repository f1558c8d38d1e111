"""Finding what is stored about one person."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from apps.connectors.models import Connector
from apps.conversations.models import Attachment, Audience, Conversation, Message, written_by
from apps.gateway.models import IgnoredMessage, ToldStranger
from apps.usage.models import DailyUsage


@dataclass(frozen=True)
class Actor:
    """One id on two connections may be two people."""

    connector: Connector
    id: str

    @property
    def messages(self) -> QuerySet[Message]:
        return written_by(self.id).filter(conversation__connector=self.connector)

    @property
    def private_conversations(self) -> QuerySet[Conversation]:
        return self.connector.conversations.filter(audience=Audience.PRIVATE, actor_id=self.id)

    @property
    def shared_conversations(self) -> QuerySet[Conversation]:
        """Those in which they wrote."""
        return Conversation.objects.filter(
            audience=Audience.SHARED, pk__in=self.messages.values("conversation")
        )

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


def actors_with_id(actor_id: str, connectors: QuerySet[Connector]) -> list[Actor]:
    """One for each of the connections that has stored something under that id."""
    by_id = connectors.select_related("agent").order_by("created_at").in_bulk()
    found = set(written_by(actor_id).values_list("conversation__connector", flat=True).distinct())
    model: Any
    for model in (Conversation, Attachment, IgnoredMessage, ToldStranger, DailyUsage):
        rows = model.objects.filter(connector_id__in=by_id, actor_id=actor_id)
        found.update(rows.values_list("connector_id", flat=True).distinct())
    return [Actor(connector, actor_id) for pk, connector in by_id.items() if pk in found]
