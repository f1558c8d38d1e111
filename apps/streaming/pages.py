"""Reading the journal: a reader's position goes in, and bytes for the wire or a verdict come out."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any
from uuid import UUID

from apps.conversations.hints import topic_of
from formation.database import fetch
from formation.metrics import HUB_QUERIES

OK = "ok"
EXPIRED = "cursor_expired"

Position = tuple[str, ...]
"""A reader and its cursor, each field written as an element of a Postgres array."""


@dataclass(frozen=True, kw_only=True)
class Reader:
    """Everything that a verdict depends on. Only equal readers may share one."""

    connector_id: UUID
    secret_version: int
    conversation_key: str
    actor_id: str

    @cached_property
    def topic(self) -> str:
        return topic_of(self.connector_id, self.conversation_key)

    @cached_property
    def _identity(self) -> tuple[str, ...]:
        names = (_quoted(self.conversation_key), _quoted(self.actor_id))
        return str(self.connector_id), str(self.secret_version), *names

    def at(self, cursor: int) -> Position:
        return *self._identity, str(cursor)


@dataclass(frozen=True, kw_only=True, slots=True)
class Page:
    verdict: str
    """`OK`, `EXPIRED`, or the code of a refusal."""
    frames: bytes = b""
    last_sequence: int = 0
    reaches_head: bool = True


async def read_pages(positions: Collection[Position], keys: Sequence[str]) -> dict[int, Page]:
    """The next page of each position that has one, by index. `keys` holds their conversation keys."""
    HUB_QUERIES.labels("read").inc()
    rows = await fetch("SELECT * FROM feed_pages_v1(%s, %s, %s, %s, %s)", _arrays(positions))
    return {slot - 1: _page(list(events), keys[slot - 1]) for slot, events in groupby(rows, itemgetter(0))}


async def find_stirred(positions: Collection[Position], *, judging: bool) -> list[int]:
    HUB_QUERIES.labels("poll").inc()
    rows = await fetch(
        "SELECT * FROM feeds_stirred_v1(%s, %s, %s, %s, %s, %s)", [*_arrays(positions), judging]
    )
    return [slot - 1 for (slot,) in rows]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _arrays(positions: Collection[Position]) -> list[str]:
    """psycopg would quote every element again at each poll, which is most of the cost of an idle reader."""
    return ["{" + ",".join(map(itemgetter(field), positions)) + "}" for field in range(5)]


def _page(rows: list[tuple[Any, ...]], conversation_key: str) -> Page:
    _, verdict, head, last_sequence, *_ = rows[-1]
    if verdict != OK:
        return Page(verdict=verdict)
    conversation = json.dumps(conversation_key, ensure_ascii=False)
    frames = "".join(
        f"event: formation.event\nid: {sequence}\n"
        f'data: {{"version":1,"conversationId":{conversation},"eventId":"{event_id}",'
        f'"sequence":{sequence},"data":{data}}}\n\n'
        for *_, sequence, event_id, data in rows
    )
    # SSE does not end a line at these, but many clients' line readers do.
    frames = frames.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return Page(
        verdict=OK, frames=frames.encode(), last_sequence=last_sequence, reaches_head=last_sequence == head
    )
