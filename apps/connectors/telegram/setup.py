"""Checking a Telegram bot."""

import time

from apps.connectors.chat.errors import PlatformError
from apps.connectors.chat.types import Finding
from apps.connectors.models import Connector
from apps.connectors.telegram import receiving
from apps.connectors.telegram.api import TelegramApi

_RECENT_SECONDS = 600


async def check(connector: Connector) -> list[Finding]:
    webhook_url = receiving.webhook_url(connector)
    api = TelegramApi(connector)
    try:
        bot = await api.call("getMe")
        webhook = await api.call("getWebhookInfo") if webhook_url else {}
    except PlatformError as error:
        return [Finding.of("bot_token", error, "Copy the token that @BotFather gave you.")]
    findings = [Finding(True, f"bot_token belongs to @{bot['username']}.")]
    if not bot.get("can_read_all_group_messages"):
        hint = "Privacy mode is on, so in a group the bot may miss mentions unless it is an admin there."
        findings.append(Finding(True, hint))
    if webhook_url and webhook.get("url") != webhook_url:
        findings.append(Finding(False, f"Telegram is not posting to {webhook_url}. A worker registers it."))
    elif (
        webhook.get("pending_update_count")
        and time.time() - webhook.get("last_error_date", 0) < _RECENT_SECONDS
    ):
        findings.append(
            Finding(False, f"Telegram cannot reach {webhook_url}: {webhook.get('last_error_message')}")
        )
    elif webhook_url:
        findings.append(Finding(True, f"Telegram posts to {webhook_url}."))
    return findings
