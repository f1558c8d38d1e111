"""A press of a confirmation's button. Taking one in twice changes nothing."""

import asyncio
from contextlib import suppress
from typing import Any

from apps.connectors.chat.buttons import Press
from apps.connectors.chat.errors import PlatformError
from apps.connectors.models import Connector
from apps.connectors.platforms import PLATFORMS
from apps.runtime.responding import respond
from formation.database import in_thread
from formation.errors import Refusal

# Slack wants its acknowledgement within three seconds.
_ANSWER_SECONDS = 2
_NOT_YOURS = "Only the person who asked can answer this, and only while they may use the agent."
_OBJECTIONS = {
    "already_decided": "This has already been answered, or has expired.",
    "capability_disabled": "Confirmations have been turned off here. Send a new message to go on.",
}


async def take_press(connector: Connector, press: Press) -> dict[str, Any]:
    """Return the response's body. The outbox replaces the buttons, however the confirmation ends."""
    objection = await in_thread(_decide, connector, press)
    with suppress(PlatformError, TimeoutError):
        async with asyncio.timeout(_ANSWER_SECONDS):
            return await PLATFORMS[connector.kind].answer_press(connector, press, objection)
    return {}


def _decide(connector: Connector, press: Press) -> str:
    """Why the press counts for nothing, or "" if its decision stands."""
    if not connector.allows(press.actor_id, outsider=press.outsider):
        return _NOT_YOURS
    try:
        respond(
            connector_id=connector.id,
            actor_id=press.actor_id,
            input_id=str(press.button.input_id),
            response={"approved": press.button.approves},
        )
    except Refusal as refusal:
        return _OBJECTIONS.get(refusal.code, _NOT_YOURS)
    return ""
