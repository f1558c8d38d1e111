"""Telegram's drafts. Each call carries the whole text, and a draft is no message: it lapses."""

import asyncio
from collections.abc import Collection
from datetime import timedelta

from django.utils import timezone

from apps.connectors.chat.presenter import WITHDRAWN, Presenter, PreviewState
from apps.connectors.chat.splitting import utf16_length
from apps.connectors.chat.types import Address, Content
from apps.connectors.models import Connector
from apps.connectors.telegram import drafts
from apps.connectors.telegram.chat import TelegramChat
from apps.connectors.telegram.markup import MESSAGE_UNITS, without_pings

# Thirty seconds, and room for a last update that was never acknowledged.
_LIFETIME = timedelta(seconds=45)


class TelegramPresenter(Presenter):
    ephemeral = True

    def __init__(self, connector: Connector, address: Address) -> None:
        self._chat = TelegramChat(connector, address)
        # Only private chats have drafts, and only they have positive ids.
        self.available = address["chat_id"] > 0

    def shown(self, draft: str) -> str:
        return drafts.without_last_fence_line(draft) if self.streams_code else draft

    def fits(self, text: str) -> bool:
        return utf16_length(without_pings(text)) <= MESSAGE_UNITS

    async def update(self, preview: PreviewState) -> str:
        content: Content = {"text": without_pings(preview.reserved_text)}
        if self.streams_code:
            content = await asyncio.to_thread(drafts.render, preview.reserved_text)
        await self._show(preview, content)
        return str(_draft_id(preview))

    async def recover(self, preview: PreviewState, taken: Collection[str]) -> str:
        return str(_draft_id(preview))

    async def remove(self, preview: PreviewState) -> None:
        # No method clears a draft. Empty text would leave "Thinking..." in its place.
        if timezone.now() - preview.updated_at < _LIFETIME:
            await self._show(preview, {"text": WITHDRAWN})

    async def _show(self, preview: PreviewState, content: Content) -> None:
        await self._chat.api.call(
            "sendMessageDraft", **self._chat.place, draft_id=_draft_id(preview), **content
        )


def _draft_id(preview: PreviewState) -> int:
    """One for each attempt, so that a retry never looks like more of the old text. It must not be zero."""
    return preview.attempt_id.int % (2**31 - 1) + 1
