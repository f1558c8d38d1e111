"""Wake-up hints for readers. One that is lost costs a poll interval and nothing else."""

import hashlib
from contextlib import suppress
from typing import Final
from uuid import UUID

from django.conf import settings
from django.db import Error, connection

CHANNEL: Final = "formation_feed"
# NOTIFY holds a database-wide lock until commit, so it is never sent inside a transaction that writes.
_NOTIFY: Final = "SELECT pg_notify('formation_feed', %s)"
# A payload holds under 8,000 bytes.
_TOPICS_PER_HINT = 400


def topic_of(connector_id: UUID, key: str) -> str:
    """Names a conversation, also one that does not exist yet, without showing its key."""
    return hashlib.blake2s(connector_id.bytes + key.encode(), digest_size=8).hexdigest()


def send_hint(topic: str) -> None:
    if settings.FORMATION_LISTEN_DATABASE_URL:
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute(_NOTIFY, [topic])


def hints_for(topics: list[str]) -> list[str]:
    """The payloads that name them all."""
    starts = range(0, len(topics), _TOPICS_PER_HINT) if settings.FORMATION_LISTEN_DATABASE_URL else ()
    return [" ".join(topics[start : start + _TOPICS_PER_HINT]) for start in starts]
