"""Appending messages that start no run: imported ones, an app's notices and the replies of staff."""

import json
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import connection, transaction

from apps.conversations.actions import spoken_by
from apps.conversations.erased import digest_of, lately_erased
from apps.conversations.intake import (
    Incoming,
    check_repeat,
    check_sender,
    fields_of,
    lock_or_create,
    was_erased,
)
from apps.conversations.locking import is_disclosable, wake_readers_later
from apps.conversations.models import Conversation, Message
from formation.errors import Refusal

STAFF_ID = "staff"
STAFF_NAME = "Support"

_COLUMNS = """
    position, role, kind, key, actor_id, actor_name, belongs_to, text, format, parts, address, pending, dated_at
"""
# `bulk_create` would take longer over a batch than all the rest of an import.
_INSERT = f"""
    INSERT INTO conversations_message (conversation_id, {_COLUMNS})
    SELECT %s, {_COLUMNS} FROM json_populate_recordset(NULL::conversations_message, %s) ORDER BY position
"""


@transaction.atomic
def post_messages(connector_id: UUID, batch: Sequence[Incoming]) -> int:
    """All or none, to one actor's private conversation. Returns how many were new."""
    conversation = wake_readers_later(lock_or_create(connector_id, batch[0]))
    check_sender(conversation, batch[0], may_disclose=is_disclosable(conversation.pk))
    return append(conversation, batch, listed_as="messages")


def append(conversation: Conversation, batch: Sequence[Incoming], *, listed_as: str = "") -> int:
    """How many were no repeats. A refusal gives the message's place in the list. Hold the conversation's lock."""
    keys = [incoming.message_id for incoming in batch]
    known = {
        each.key: each for each in conversation.messages.filter(kind=Message.Kind.INCOMING, key__in=keys)
    }
    digests = [digest_of(conversation, incoming.message_id, incoming.text) for incoming in batch]
    erased = set(lately_erased().filter(pk__in=digests).values_list("pk", flat=True))
    new: dict[str, dict[str, Any]] = {}
    for index, (incoming, digest) in enumerate(zip(batch, digests, strict=True)):
        try:
            if incoming.message_id in new:
                known[incoming.message_id] = Message(**new[incoming.message_id])
            if earlier := known.get(incoming.message_id):
                check_repeat(earlier, incoming)
                continue
            if digest in erased:
                raise was_erased()
            fields = fields_of(conversation, incoming) | _author(conversation, incoming)
        except Refusal as refusal:
            place = f"{listed_as}.{index}." if listed_as else ""
            raise Refusal(refusal.status, refusal.code, place + refusal.message) from None
        conversation.last_position += 1
        new[incoming.message_id] = fields | {"position": conversation.last_position}
    with connection.cursor() as cursor:
        cursor.execute(
            _INSERT, [conversation.pk, json.dumps([*new.values()], default=str, ensure_ascii=False)]
        )
    return len(new)


def _author(conversation: Conversation, incoming: Incoming) -> dict[str, Any]:
    if incoming.role == Message.Role.AGENT:
        author = spoken_by(conversation.connector.agent, to=incoming.actor_id)
    elif incoming.role == Message.Role.STAFF:
        author = {"actor_id": STAFF_ID, "actor_name": STAFF_NAME}
    else:
        return {"format": Message.Format.PLAIN}
    return author | {
        "actor_name": incoming.actor_name or author["actor_name"],
        "format": Message.Format.MARKDOWN,
    }
