"""Walking every conversation beside live traffic. Each statement is a short transaction of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import F

from apps.streaming.models import Watermark

# About a tenth of a second of work, which is how long a write to one of its conversations may wait.
BATCH_MESSAGES = 2000
# More events than any conversation has had since its last backup.
RESTORE_LEAP = 2**32


@dataclass(frozen=True)
class Batch:
    conversation_ids: list[UUID]
    messages: int


def batches(size: int = BATCH_MESSAGES) -> Iterator[Batch]:
    last = None
    while (batch := Batch(*_row("SELECT * FROM feeds_batch(%s, %s)", last, size))).conversation_ids:
        yield batch
        last = batch.conversation_ids[-1]


def disagreeing(conversation_ids: list[UUID]) -> list[UUID]:
    return _row("SELECT ARRAY(SELECT feeds_disagreeing(%s))", conversation_ids)[0]


def repair(conversation_ids: list[UUID]) -> int:
    """Rebuild the projections that are missing or wrong, and count them."""
    return _until_none_is_busy("SELECT * FROM feeds_repair(%s)", conversation_ids)


def advance_feeds(conversation_ids: list[UUID]) -> int:
    return _until_none_is_busy("SELECT * FROM feeds_advance(%s, %s)", conversation_ids, RESTORE_LEAP)


def advance_watermarks(size: int = BATCH_MESSAGES) -> None:
    digests = Watermark.objects.order_by("digest").values_list("digest", flat=True)
    batch = list(digests[:size])
    while batch:
        Watermark.objects.filter(digest__in=batch).update(sequence=F("sequence") + RESTORE_LEAP)
        batch = list(digests.filter(digest__gt=batch[-1])[:size])


def _until_none_is_busy(statement: str, pending: list[UUID], *arguments: Any) -> int:
    total = 0
    while pending:
        changed, pending = _row(statement, pending, *arguments)
        total += changed
    return total


def _row(statement: str, *parameters: Any) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchone()
