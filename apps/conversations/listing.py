"""An actor's conversations, for a sidebar."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from formation.database import fetch

PAGE_SIZE = 50
# The last row's microseconds and id. It holds no key, because proxies pass it on to browsers.
CURSOR = re.compile(r"\A([0-9]{1,17})-([0-9a-f]{32})\Z")

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


async def list_conversations(
    connector_id: UUID, actor_id: str, *, key_prefix: str | None, cursor: str | None, limit: int | None
) -> dict[str, Any]:
    limit = limit or PAGE_SIZE
    position = CURSOR.match(cursor or "")
    before = (_EPOCH + int(position[1]) * _MICROSECOND, UUID(position[2])) if position else (None, None)
    rows = await fetch(
        "SELECT * FROM conversations_list(%s, %s, %s, %s, %s, %s)",
        [connector_id, actor_id, key_prefix or "", *before, limit + 1],
    )
    following = None
    if len(rows) > limit:
        last_id, *_, last_updated = rows[limit - 1]
        following = f"{(last_updated - _EPOCH) // _MICROSECOND}-{last_id.hex}"
    conversations = [
        {"conversation_key": key, "title": title, "created_at": _iso(created), "updated_at": _iso(updated)}
        for _, key, title, created, updated in rows[:limit]
    ]
    return {"conversations": conversations, "next": following}


def _iso(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}Z"
