"""Every write to a conversation locks its row first, and reads what it depends on in a later statement.

`FOR NO KEY UPDATE`, because plain `FOR UPDATE` deadlocks with deferred foreign-key checks. A later statement,
because one that waited for the lock still sees other tables as they were before it waited.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from apps.conversations.hints import send_hint, topic_of
from apps.conversations.models import Conversation, disclosable
from formation.database.compiled import Compiled


def lock(conversation_id: Any) -> Conversation:
    """Lock inside the caller's transaction, and wake the conversation's readers once that commits."""
    return wake_readers_later(_lock_by_id.get(conversation_id))


def lock_by_key(connector_id: UUID, key: str) -> Conversation:
    """It wakes no reader."""
    return _lock_by_key.get(connector_id, key)


@Compiled
def _lock_by_id(conversation_id: Any) -> QuerySet[Conversation]:
    return Conversation.objects.select_for_update(no_key=True).filter(pk=conversation_id)


@Compiled
def _lock_by_key(connector_id: UUID, key: str) -> QuerySet[Conversation]:
    return Conversation.objects.select_for_update(no_key=True).filter(connector_id=connector_id, key=key)


def wake_readers_later(conversation: Conversation) -> Conversation:
    transaction.on_commit(partial(send_hint, topic_of(conversation.connector_id, conversation.key)))
    return conversation


@contextmanager
def locked(conversation_id: Any) -> Iterator[Conversation]:
    """A transaction that holds the lock. Raises `Conversation.DoesNotExist` after an erasure."""
    with transaction.atomic():
        yield lock(conversation_id)


def is_disclosable(conversation_id: Any) -> bool:
    return bool(_if_disclosable.all(conversation_id))


@Compiled
def _if_disclosable(conversation_id: Any) -> QuerySet[Conversation, Any]:
    return Conversation.objects.filter(disclosable(), pk=conversation_id).values("pk")
