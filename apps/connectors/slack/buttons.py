"""Slack's interactive buttons."""

import html
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from apps.connectors.chat.buttons import Button, Press
from apps.connectors.chat.types import Content, Payload, ShortId
from apps.connectors.models import Connector
from apps.connectors.slack.api import SlackApi

_NOTIFICATION_CHARACTERS = 200


class _Named(BaseModel):
    id: ShortId


class _Message(BaseModel):
    thread_ts: ShortId | None = None


class _Interaction(BaseModel):
    user: _Named
    channel: _Named
    message: _Message = _Message()


def as_blocks(content: Content, *more: dict[str, Any]) -> Content:
    """`markdown_text` cannot stand beside blocks, and an update that names none may keep the old ones."""
    markdown = content["markdown_text"]
    notification = html.escape(markdown.partition("\n")[0][:_NOTIFICATION_CHARACTERS], quote=False)
    return {"text": notification, "blocks": [{"type": "markdown", "text": markdown}, *more]}


def actions_block(input_id: UUID) -> dict[str, Any]:
    elements = [
        {
            "type": "button",
            "action_id": button.label.lower(),
            "text": {"type": "plain_text", "text": button.label},
            "value": button.value,
        }
        for button in Button.pair(input_id)
    ]
    return {"type": "actions", "elements": elements}


def parse_press(payload: Payload) -> Press | None:
    match payload:
        case {"actions": [{"value": str(value)}]} if button := Button.of(value):
            interaction = _Interaction.model_validate(payload)
            address = {"channel": interaction.channel.id, "thread_ts": interaction.message.thread_ts}
            return Press(button=button, actor_id=interaction.user.id, address=address)
    return None


async def answer_press(connector: Connector, press: Press, text: str) -> dict[str, Any]:
    if text:
        await SlackApi(connector).call("chat.postEphemeral", **press.address, user=press.actor_id, text=text)
    return {}
