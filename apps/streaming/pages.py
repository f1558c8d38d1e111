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

Position = str
"""A reader and its cursor, as a line for `feed_positions`. Ids hold no control characters."""


@dataclass(frozen=True, kw_only=True)
class Subscriber:
    """Everything that a verdict depends on. Only equal subscribers may share one."""

    connector_id: UUID
    secret_version: int
    conversation_key: str
    actor_id: str

    @cached_property
    def topic(self) -> str:
        return topic_of(self.connector_id, self.conversation_key)

    @cached_property
    def _identity(self) -> str:
        return f"{self.connector_id}\t{self.secret_version}\t{self.conversation_key}\t{self.actor_id}"

    def at(self, cursor: int) -> Position:
        return f"{self._identity}\t{cursor}"


@dataclass(frozen=True, kw_only=True, slots=True)
class EventPage:
    verdict: str
    """`OK`, `EXPIRED`, or the code of a refusal."""
    frames: bytes = b""
    last_sequence: int = 0
    reaches_head: bool = True


async def read_pages(positions: Collection[Position], keys: Sequence[str]) -> dict[int, EventPage]:
    """The next page of each position that has one, by index. `keys` holds their conversation keys."""
    HUB_QUERIES.labels("read").inc()
    rows = await fetch("SELECT * FROM feed_pages(%s)", ["\n".join(positions)])
    return {slot - 1: _page(list(events), keys[slot - 1]) for slot, events in groupby(rows, itemgetter(0))}


async def find_changed(positions: Collection[Position], *, judging: bool) -> list[int]:
    """The indexes of the positions that have new events or, with `judging`, whose reader has lost access."""
    HUB_QUERIES.labels("poll").inc()
    rows = await fetch("SELECT * FROM feeds_stirred(%s, %s)", ["\n".join(positions), judging])
    return [slot - 1 for (slot,) in rows]


def _page(rows: list[tuple[Any, ...]], conversation_key: str) -> EventPage:
    _, verdict, head, last_sequence, *_ = rows[-1]
    if verdict != OK:
        return EventPage(verdict=verdict)
    conversation = json.dumps(conversation_key, ensure_ascii=False)
    frames = "".join(
        f"event: formation.event\nid: {sequence}\n"
        f'data: {{"version":1,"conversationId":{conversation},"eventId":"{event_id}",'
        f'"sequence":{sequence},"data":{data}}}\n\n'
        for *_, sequence, event_id, data in rows
    )
    # SSE does not end a line at these, but many clients' line readers do.
    frames = frames.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return EventPage(
        verdict=OK, frames=frames.encode(), last_sequence=last_sequence, reaches_head=last_sequence == head
    )
