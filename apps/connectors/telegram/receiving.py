"""How updates arrive: by webhook if this server has a public URL, and otherwise by long polling."""

import asyncio
import re
from collections.abc import Mapping

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.crypto import constant_time_compare

from apps.connectors.chat.platform import Store, Working, platforms_can_post
from apps.connectors.chat.types import Payload
from apps.connectors.models import Connector
from apps.connectors.telegram.api import TelegramApi
from formation.errors import Refusal
from formation.json_body import parse_object

ROUTE = "/telegram/{id}/updates"

_WANTED = ["message", "callback_query"]
_POLL_SECONDS = 25
# Registering again repairs a webhook that another program has changed or removed.
_WEBHOOK_SECONDS = 600


def webhook_url(connector: Connector) -> str | None:
    return settings.FORMATION_PUBLIC_URL + ROUTE.format(id=connector.id) if platforms_can_post() else None


def check_secret(secret: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", secret):
        raise ValidationError({"secret": "Telegram allows only letters, digits, _ and -."})


async def receive(connector: Connector, headers: Mapping[str, str], body: bytes) -> Payload:
    if not constant_time_compare(headers.get("X-Telegram-Bot-Api-Secret-Token", ""), connector.secret):
        raise Refusal(
            401, "invalid_signature", "X-Telegram-Bot-Api-Secret-Token is not the connection's secret."
        )
    return parse_object(body)


async def listen(connector: Connector, store: Store, working: Working) -> None:
    api = TelegramApi(connector)
    if url := webhook_url(connector):
        await api.call("setWebhook", url=url, secret_token=connector.secret, allowed_updates=_WANTED)
        await working()
        await asyncio.sleep(_WEBHOOK_SECONDS)
    else:
        await _poll(api, store, working)


async def _poll(api: TelegramApi, store: Store, working: Working) -> None:
    """Never returns. Telegram keeps an update until a later call's offset passes it, which is once it is stored."""
    await api.call("deleteWebhook")
    offset, timeout = None, 0
    while True:
        updates = await api.call("getUpdates", offset=offset, timeout=timeout, allowed_updates=_WANTED)
        await working()
        for update in updates:
            await store(update)
        # After a quiet week ids start again at random, so an old offset could skip new updates.
        offset, timeout = updates[-1]["update_id"] + 1 if updates else None, _POLL_SECONDS
