"""Telegram's inline keyboards."""

from typing import Any
from uuid import UUID

from apps.connectors.chat.buttons import Button, Press
from apps.connectors.chat.types import Payload
from apps.connectors.models import Connector
from apps.connectors.telegram.api import TelegramApi


def keyboard(input_id: UUID) -> dict[str, Any]:
    row = [{"text": button.label, "callback_data": button.value} for button in Button.pair(input_id)]
    return {"inline_keyboard": [row]}


def parse_press(query: Payload) -> Press | None:
    match query:
        case {"id": str(query_id), "from": {"id": int(user)}, "data": str(data)} if button := Button.of(data):
            return Press(button=button, actor_id=str(user), address={"callback_query_id": query_id})
    return None


async def answer_press(connector: Connector, press: Press, text: str) -> dict[str, Any]:
    """Even with nothing to say, because the button spins until then."""
    await TelegramApi(connector).call("answerCallbackQuery", **press.address, text=text or None)
    return {}
