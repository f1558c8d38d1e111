"""Messages in one Slack thread or DM."""

import html
from collections.abc import AsyncIterator
from typing import Any
from uuid import UUID

from apps.connectors.chat.emphasis import with_cjk_emphasis
from apps.connectors.chat.errors import Refused
from apps.connectors.chat.splitting import split_markdown
from apps.connectors.chat.types import Address, Content
from apps.connectors.models import Connector
from apps.connectors.slack.api import SlackApi
from apps.connectors.slack.buttons import actions_block, as_blocks
from apps.connectors.slack.markup import without_pings

# Slack documents 12,000 characters, and has been seen to refuse a little less.
MESSAGE_UNITS = 11_500
# Slack turns Markdown into blocks, and refuses a message whose tables or headings make too many.
_MARKUP_ERRORS = ("invalid_blocks", "msg_blocks_too_long", "msg_blocks_too_many", "msg_too_long")


def metadata(marker: str) -> dict[str, Any]:
    """Anyone in the workspace can read it, so it holds an opaque id alone."""
    return {"event_type": "formation_part", "event_payload": {"id": marker}}


class SlackChat:
    history_lag_seconds = 15.0

    def __init__(self, connector: Connector, address: Address) -> None:
        self.api = SlackApi(connector)
        self.address = address
        self.channel: str = address["channel"]
        self.thread_ts: str | None = address["thread_ts"]

    def render(self, markdown: str) -> list[Content]:
        markdown = without_pings(with_cjk_emphasis(markdown))
        return [{"markdown_text": part} for part in split_markdown(markdown, MESSAGE_UNITS)]

    async def post(self, content: Content, marker: str) -> str:
        try:
            return await self._post(content, marker)
        except Refused as refusal:
            if refusal.code not in _MARKUP_ERRORS or "blocks" in content:
                raise
        plain = html.escape(content["markdown_text"], quote=False)
        return await self._post({"text": plain, "mrkdwn": False}, marker)

    async def _post(self, content: Content, marker: str) -> str:
        posted = await self.api.call(
            "chat.postMessage",
            channel=self.channel,
            thread_ts=self.thread_ts,
            metadata=metadata(marker),
            # Slack would fetch any URL that the model wrote.
            unfurl_links=False,
            unfurl_media=False,
            **content,
        )
        return posted["ts"]

    def with_buttons(self, messages: list[Content], input_id: UUID) -> list[Content]:
        return [*messages[:-1], as_blocks(messages[-1], actions_block(input_id))]

    async def replace_buttons(self, message_id: str, content: Content) -> None:
        await self.api.call("chat.update", channel=self.channel, ts=message_id, **as_blocks(content))

    async def find(self, marker: str) -> str | None:
        async for message in self.bot_messages():
            if message.get("metadata", {}).get("event_payload", {}).get("id") == marker:
                return message["ts"]
        return None

    async def bot_messages(self) -> AsyncIterator[dict[str, Any]]:
        """What bots have written here since the question."""
        async for message in self.messages(oldest=self.address["ts"]):
            if message.get("bot_id") and message["ts"] > self.address["ts"]:
                yield message

    async def messages(
        self, *, oldest: str | None, latest: str | None = None
    ) -> AsyncIterator[dict[str, Any]]:
        """A thread's listing opens with its first message, whatever `oldest` says."""
        cursor = None
        while True:
            page = await self.api.call(
                "conversations.replies" if self.thread_ts else "conversations.history",
                channel=self.channel,
                ts=self.thread_ts,
                oldest=oldest,
                latest=latest,
                include_all_metadata=True,
                limit=200,
                cursor=cursor,
            )
            for message in page.get("messages", []):
                yield message
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return
