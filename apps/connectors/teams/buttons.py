"""Adaptive Cards with `Action.Execute`, whose press can be answered to that person alone."""

from typing import Any
from uuid import UUID

from apps.connectors.chat.buttons import Button, Press
from apps.connectors.chat.types import Content, Payload
from apps.connectors.models import Connector


def card(input_id: UUID) -> Content:
    """A message of its own. Teams splits one that has text too, and then gives no id to edit it by."""
    actions = [
        {"type": "Action.Execute", "title": button.label, "verb": button.value}
        for button in Button.pair(input_id)
    ]
    content = {"type": "AdaptiveCard", "version": "1.5", "body": [{"type": "ActionSet", "actions": actions}]}
    return {"attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}]}


def pressed_button(activity: Payload) -> Button | None:
    match activity:
        case {"type": "invoke", "name": "adaptiveCard/action", "value": {"action": {"verb": str(verb)}}}:
            return Button.of(verb)
    return None


async def answer_press(connector: Connector, press: Press, text: str) -> dict[str, Any]:
    return {"statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": text or "Done."}
