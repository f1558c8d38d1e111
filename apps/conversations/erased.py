"""An app may repeat a send after its user has erased the message. That must not bring the message back."""

import json
from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.crypto import salted_hmac

from apps.conversations.models import Conversation, ErasedMessage, Message

REMEMBERED = timedelta(days=1)
_PER_BATCH = 1000


def digest_of(conversation: Conversation, message_id: str, text: str) -> UUID:
    named = json.dumps([str(conversation.connector_id), conversation.key, message_id, text])
    return UUID(bytes=salted_hmac("formation.erased", named, algorithm="sha256").digest()[:16])


def remember_erased(conversation: Conversation, messages: QuerySet[Message]) -> None:
    sent = messages.filter(kind=Message.Kind.INCOMING, removed=False).values_list("key", "text")
    ErasedMessage.objects.bulk_create(
        (ErasedMessage(digest=digest_of(conversation, key, text)) for key, text in sent),
        batch_size=_PER_BATCH,
        update_conflicts=True,
        unique_fields=["digest"],
        update_fields=["erased_at"],
    )


def lately_erased() -> QuerySet[ErasedMessage]:
    return ErasedMessage.objects.filter(erased_at__gt=Now() - REMEMBERED)


def forget_erased() -> int:
    """One batch. Zero once none is left."""
    old = ErasedMessage.objects.filter(erased_at__lte=Now() - REMEMBERED)
    return old.filter(pk__in=old.values("pk")[:_PER_BATCH]).delete()[0]
