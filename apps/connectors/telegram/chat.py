"""Messages in one Telegram chat or topic."""

from uuid import UUID

from apps.connectors.chat.errors import Refused
from apps.connectors.chat.types import Address, Content
from apps.connectors.models import Connector
from apps.connectors.telegram import markup
from apps.connectors.telegram.api import ChatMoved, TelegramApi
from apps.connectors.telegram.buttons import keyboard


class TelegramChat:
    history_lag_seconds = 0.0

    def __init__(self, connector: Connector, address: Address) -> None:
        self.api = TelegramApi(connector)
        self.place = {"chat_id": address["chat_id"], "message_thread_id": address["topic_id"]}
        self._reply_to: int | None = address["reply_to"]

    def render(self, markdown: str) -> list[Content]:
        messages = markup.render(markdown)
        if self._reply_to:
            messages[0]["reply_parameters"] = {
                "message_id": self._reply_to,
                "allow_sending_without_reply": True,
            }
        return messages

    async def post(self, content: Content, marker: str) -> str:
        try:
            return await self._post(content)
        except ChatMoved as moved:
            self.place["chat_id"] = moved.chat_id
            return await self._post({**content, "reply_parameters": None})
        except Refused as refusal:
            if "entit" not in refusal.code and "url" not in refusal.code:
                raise
        # A link that Telegram dislikes must not cost the whole message.
        code = [entity for entity in content["entities"] if entity["type"] in ("code", "pre")]
        return await self._post({**content, "entities": code})

    async def _post(self, content: Content) -> str:
        # Telegram would fetch any URL that the model wrote.
        sent = await self.api.call(
            "sendMessage", **self.place, **content, link_preview_options={"is_disabled": True}
        )
        return str(sent["message_id"])

    def with_buttons(self, messages: list[Content], input_id: UUID) -> list[Content]:
        return [*messages[:-1], {**messages[-1], "reply_markup": keyboard(input_id)}]

    async def replace_buttons(self, message_id: str, content: Content) -> None:
        try:
            await self.api.call(
                "editMessageText",
                chat_id=self.place["chat_id"],
                message_id=int(message_id),
                text=content["text"],
                entities=content["entities"],
                reply_markup={"inline_keyboard": []},
            )
        except Refused as refusal:
            if "not modified" not in refusal.code:
                raise

    async def find(self, marker: str) -> None:
        """A bot cannot read a chat's history."""
