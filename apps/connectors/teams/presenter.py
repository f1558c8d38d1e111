"""Teams' streamed activities. Each request carries the whole text, which must extend all that came before."""

import asyncio
from contextlib import suppress
from typing import Any

from django.conf import settings

from apps.connectors.chat.errors import OutcomeUnknown, Refused
from apps.connectors.chat.presenter import WITHDRAWN, Presenter, PreviewState
from apps.connectors.chat.splitting import utf16_length
from apps.connectors.chat.types import Address, Content
from apps.connectors.models import Connector
from apps.connectors.teams.chat import MESSAGE_UNITS, TeamsChat
from apps.connectors.teams.markup import inert_draft


class TeamsPresenter(Presenter):
    def __init__(self, connector: Connector, address: Address) -> None:
        self._chat = TeamsChat(connector, address)
        self.available = address["personal"]

    def shown(self, draft: str) -> str:
        return inert_draft(draft)

    def fits(self, text: str) -> bool:
        return utf16_length(text) <= MESSAGE_UNITS

    def pause(self) -> float:
        return min(1, settings.FORMATION_PREVIEW_INTERVAL_SECONDS)

    async def update(self, preview: PreviewState) -> str:
        info = {"streamType": "streaming", "streamSequence": preview.updates + 1}
        if preview.message_id:
            await self._send("typing", preview.reserved_text, streamId=preview.message_id, **info)
            return preview.message_id
        if stream_id := (await self._send("typing", preview.reserved_text, **info)).get("id"):
            return stream_id
        raise OutcomeUnknown("Teams did not say what the stream's id is.")

    async def replace(self, preview: PreviewState, content: Content, marker: str) -> None:
        if content["text"].startswith(_streamed(preview)):
            with suppress(Refused):
                return await self._finish(preview, content["text"])
        else:
            with suppress(Refused):
                await self._finish(preview, _streamed(preview))
        return await self._chat.edit(preview.message_id, content)

    async def remove(self, preview: PreviewState) -> None:
        # A conversation has one open stream at most, so this one must end before the next can begin.
        with suppress(Refused):
            await self._finish(preview, _streamed(preview))
        try:
            await self._chat.delete(preview.message_id)
        except Refused as refusal:
            if refusal.code != "not_found":
                await self._chat.edit(preview.message_id, {"text": WITHDRAWN})

    async def _finish(self, preview: PreviewState, text: str) -> None:
        await asyncio.sleep(self.pause())
        await self._send("message", text, streamId=preview.message_id, streamType="final")

    async def _send(self, kind: str, text: str, **info: Any) -> dict[str, Any]:
        entities = [{"type": "streaminfo", **info}]
        return await self._chat.send({"type": kind, "text": text, "entities": entities, "channelData": info})


def _streamed(preview: PreviewState) -> str:
    """Text that extends the stream's, whether or not an unconfirmed update arrived."""
    return preview.reserved_text or preview.text
