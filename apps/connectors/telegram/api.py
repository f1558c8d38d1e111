"""Telegram's Bot API."""

import re
from typing import Any
from urllib.parse import quote

from django.conf import settings

from apps.connectors.chat.errors import OutcomeUnknown, Refused, Unauthorized
from apps.connectors.chat.transport import (
    CALL_SECONDS,
    call_platform,
    honouring_pauses,
    json_object,
    throttled,
    unlike_the_api,
)
from apps.connectors.models import Connector

TELEGRAM = "Telegram"

# A description may go on to quote the message, so only its opening words are kept.
_REASON = re.compile(r"(?:[A-Za-z ]+: )?((?:[A-Za-z_ ]|(?<=n)'t){0,80})")


class ChatMoved(Refused):
    """The group has become a supergroup, which has another id."""

    def __init__(self, chat_id: int) -> None:
        super().__init__(TELEGRAM, "the group has moved")
        self.chat_id = chat_id


class TelegramApi:
    def __init__(self, connector: Connector) -> None:
        self._connector_id = connector.id
        self.token = connector.credential("bot_token")

    async def call(self, method: str, **arguments: Any) -> Any:
        arguments = {name: value for name, value in arguments.items() if value is not None}
        async with honouring_pauses(TELEGRAM, self._connector_id, str(arguments.get("chat_id", method))):
            response = await call_platform(
                TELEGRAM,
                "POST",
                f"{settings.FORMATION_TELEGRAM_API_URL.rstrip('/')}/bot{quote(self.token, safe=':')}/{method}",
                json=arguments,
                seconds=CALL_SECONDS + arguments.get("timeout", 0),
            )
            body = json_object(response)
            status, parameters = body.get("error_code", response.status_code), body.get("parameters", {})
            if status == 429:
                raise throttled(TELEGRAM, parameters.get("retry_after"))
        if body.get("ok"):
            return body["result"]
        if not body:
            raise OutcomeUnknown(unlike_the_api(TELEGRAM, response))
        if moved_to := parameters.get("migrate_to_chat_id"):
            raise ChatMoved(moved_to)
        reason = _REASON.findall(str(body.get("description", "")))[0].strip().lower()
        # A token of the wrong shape gets 404.
        raise (Unauthorized if status in (401, 404) else Refused)(TELEGRAM, reason or f"HTTP {status}")
