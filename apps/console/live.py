"""The socket behind a conversation's page. It shows staff everything, shared and revoked conversations too."""

import asyncio
import json
import time
from typing import Any
from uuid import UUID

from channels.generic.websocket import AsyncWebsocketConsumer

from apps.chats.unattended import start_downloads
from apps.console.access import Watcher
from apps.console.backstage import backstage_of
from formation.database import Outage, fetch, in_thread

POLL_SECONDS = 0.2
BACKSTAGE_SECONDS = 1
# The page drops its text on this code.
NO_ACCESS = 4403
TRY_AGAIN = 4503
MOST_MESSAGES = 10_000

_AGENT = """
    SELECT connector.agent_id FROM conversations_conversation conversation
    JOIN connectors_connector connector ON connector.id = conversation.connector_id WHERE conversation.id = %s
"""
# For a conversation that no backfill has reached yet.
_PROJECT = "SELECT feed_lock(%s) WHERE NOT EXISTS (SELECT FROM streaming_feed WHERE conversation_id = %s)"
_SNAPSHOT = """
    SELECT feed.head, state.messages, state.runs, state.has_more, state.inputs
    FROM streaming_feed feed, feed_state(feed.conversation_id, %s, NULL) state WHERE feed.conversation_id = %s
"""
_EVENTS = """
    SELECT %s BETWEEN feed.floor AND feed.head, event.sequence, event.data
    FROM streaming_feed feed LEFT JOIN streaming_event event ON event.conversation_id = feed.conversation_id
        AND event.sequence > %s AND event.sequence <= %s + 256
    WHERE feed.conversation_id = %s ORDER BY event.sequence
"""


class ConversationSocket(AsyncWebsocketConsumer):
    """Sends `{"snapshot"}`, then `{"events"}`, in the shapes of the signed feed, and `{"backstage"}` as it changes.

    It takes no commands.
    """

    _following: asyncio.Task[None] | None = None
    _backstage: dict[str, Any] | None = None
    _backstage_due = 0.0

    async def connect(self) -> None:
        route = self.scope["url_route"]["kwargs"]
        self._conversation: UUID = route["conversation_id"]
        self._limit = min(max(route["limit"], 1), MOST_MESSAGES)
        for (agent_id,) in await fetch(_AGENT, [self._conversation]):
            watcher = Watcher(self.scope["session"].session_key, agent_id, admits_support=True)
            if await watcher.allowed():
                await self.accept()
                self._following = asyncio.create_task(self._follow(watcher))
                return
        await self.close()

    async def disconnect(self, code: int) -> None:
        if self._following:
            self._following.cancel()

    async def _follow(self, watcher: Watcher) -> None:
        try:
            await fetch(_PROJECT, [self._conversation] * 2)
            cursor = await self._send_snapshot()
            while cursor is not None:
                await self._send_backstage()
                await asyncio.sleep(POLL_SECONDS)
                cursor = await self._send_news(cursor) if await watcher.allowed() else None
        except Outage:
            await self.close(TRY_AGAIN)
        else:
            await self.close(NO_ACCESS)

    async def _send_backstage(self) -> None:
        if time.monotonic() < self._backstage_due:
            return
        backstage = await in_thread(backstage_of, self._conversation, self._limit)
        self._backstage_due = time.monotonic() + BACKSTAGE_SECONDS
        if backstage != self._backstage:
            self._backstage = backstage
            await self.send(json.dumps({"backstage": backstage}))
            # At first, and after a pause, which may have cancelled a run that had yet to fetch its files.
            await start_downloads(self._conversation)

    async def _send_snapshot(self) -> int | None:
        """Returns the new cursor, or None if the conversation has been erased."""
        for head, messages, runs, has_more, inputs in await fetch(
            _SNAPSHOT, [self._limit, self._conversation]
        ):
            more = "true" if has_more else "false"
            await self.send(
                f'{{"snapshot":{{"sequence":{head},"messages":{messages},"runs":{runs},'
                f'"inputs":{inputs},"hasMore":{more}}}}}'
            )
            return head
        return None

    async def _send_news(self, cursor: int) -> int | None:
        rows = await fetch(_EVENTS, [cursor, cursor, cursor, self._conversation])
        if not rows or not rows[0][0]:
            return await self._send_snapshot()
        if rows[0][1] is None:
            return cursor
        events = ",".join(f'{{"sequence":{sequence},"data":{data}}}' for _, sequence, data in rows)
        await self.send(f'{{"events":[{events}]}}')
        return rows[-1][1]
