"""Every write to a conversation locks its row first, and reads what it depends on in a later statement.

`FOR NO KEY UPDATE`, because plain `FOR UPDATE` deadlocks with deferred foreign-key checks. A later statement,
because one that waited for the lock still sees other tables as they were before it waited.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import transaction

from apps.conversations.hints import send_hint, topic_of
from apps.conversations.models import Conversation, disclosable


def lock(**lookup: Any) -> Conversation:
    """Lock inside the caller's transaction, and wake the conversation's readers once that commits."""
    conversation = Conversation.objects.select_for_update(no_key=True).get(**lookup)
    transaction.on_commit(partial(send_hint, topic_of(conversation.connector_id, conversation.key)))
    return conversation


@contextmanager
def locked(conversation_id: Any) -> Iterator[Conversation]:
    """A transaction that holds the lock. Raises `Conversation.DoesNotExist` after an erasure."""
    with transaction.atomic():
        yield lock(pk=conversation_id)


def is_disclosable(conversation_id: Any) -> bool:
    return Conversation.objects.filter(disclosable(), pk=conversation_id).exists()
