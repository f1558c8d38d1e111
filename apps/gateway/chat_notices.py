"""Notices that belong to no run, and so have no place in the outbox. Each gets one try."""

import asyncio

from apps.connectors.chat.errors import OutcomeUnknown, Refused, TryLater
from apps.connectors.chat.types import Inbound
from apps.connectors.models import Connector
from apps.connectors.platforms import PLATFORMS
from apps.gateway.models import ToldStranger
from formation.database import in_thread

_STRANGER_NOTICE = "This bot is private. To use it, ask its operator to allow your id: `{id}`"
_NOTICE_SECONDS = 3


async def post_notice(connector: Connector, inbound: Inbound, markdown: str) -> bool:
    """False if it certainly did not arrive."""
    chat = PLATFORMS[connector.kind].chat(connector, inbound.address)
    try:
        async with asyncio.timeout(_NOTICE_SECONDS):
            await chat.post(chat.render(markdown)[0], marker="")
    except (TryLater, Refused):
        return False
    except (OutcomeUnknown, TimeoutError):
        pass
    return True


async def tell_stranger(connector: Connector, inbound: Inbound) -> None:
    told, is_new = await in_thread(
        ToldStranger.objects.get_or_create, connector=connector, actor_id=inbound.actor_id
    )
    if is_new and not await post_notice(connector, inbound, _STRANGER_NOTICE.format(id=inbound.actor_id)):
        # Their next message tries again.
        await in_thread(told.delete)
