"""Slack's streamed messages. An append carries only the new text, so one sent twice would show twice."""

import html
from collections.abc import Collection
from contextlib import suppress

from apps.connectors.chat.errors import OutcomeUnknown, Refused
from apps.connectors.chat.presenter import WITHDRAWN, Presenter, PreviewState
from apps.connectors.chat.types import Address, Content
from apps.connectors.models import Connector
from apps.connectors.slack.chat import SlackChat, metadata
from apps.connectors.slack.markup import prefix_without_pings

# A streamed message is full at about 11,600, in a unit that Slack does not document.
_STREAM_BYTES = 11_000


class SlackPresenter(Presenter):
    def __init__(self, connector: Connector, address: Address) -> None:
        self._chat = SlackChat(connector, address)
        self.available = self._chat.thread_ts is not None

    def shown(self, draft: str) -> str:
        return prefix_without_pings(draft)

    def fits(self, text: str) -> bool:
        return len(text.encode()) <= _STREAM_BYTES

    async def update(self, preview: PreviewState) -> str:
        chat, new_text = self._chat, preview.reserved_text.removeprefix(preview.text)
        if preview.message_id:
            await self._call("chat.appendStream", preview, markdown_text=new_text)
            return preview.message_id
        started = await chat.api.call(
            "chat.startStream",
            channel=chat.channel,
            thread_ts=chat.thread_ts,
            markdown_text=new_text,
            **chat.address["recipient"],
        )
        return started["ts"]

    async def recover(self, preview: PreviewState, taken: Collection[str]) -> str:
        """A stream can carry no marker, unlike everything else that we send. Its text must do."""
        async for message in self._chat.bot_messages():
            if message.get("metadata") or message["ts"] in taken:
                continue
            if html.unescape(message.get("text", "")).strip() == preview.reserved_text.strip():
                return message["ts"]
        return ""

    async def replace(self, preview: PreviewState, content: Content, marker: str) -> None:
        await self._stop(preview)
        await self._call("chat.update", preview, metadata=metadata(marker), **content)

    async def remove(self, preview: PreviewState) -> None:
        await self._stop(preview)
        try:
            await self._call("chat.delete", preview)
        except Refused as refusal:
            if refusal.code != "message_not_found":
                await self._call("chat.update", preview, markdown_text=WITHDRAWN)

    async def _stop(self, preview: PreviewState) -> None:
        # Streams expire, and readers stop them. If this one is still open, the next call says so.
        with suppress(Refused, OutcomeUnknown):
            await self._call("chat.stopStream", preview)

    async def _call(self, method: str, preview: PreviewState, **arguments: object) -> None:
        await self._chat.api.call(method, channel=self._chat.channel, ts=preview.message_id, **arguments)
