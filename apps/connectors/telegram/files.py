"""Downloading a photo or a document that was sent in Telegram."""

from urllib.parse import quote

from django.conf import settings

from apps.connectors.chat import downloads
from apps.connectors.chat.errors import Refused
from apps.connectors.chat.files import NOT_HANDED_OVER, TOO_LARGE, SentFile, Unusable
from apps.connectors.models import Connector
from apps.connectors.telegram.api import TELEGRAM, TelegramApi


async def download(connector: Connector, file: SentFile) -> bytes:
    api, server = TelegramApi(connector), settings.FORMATION_TELEGRAM_API_URL.rstrip("/")
    try:
        path = (await api.call("getFile", **file.source)).get("file_path", "")
    except Refused as refusal:
        raise Unusable(TOO_LARGE if "too big" in refusal.code else NOT_HANDED_OVER) from None
    return await downloads.download(
        TELEGRAM,
        f"{server}/file/bot{quote(api.token, safe=':')}/{quote(path)}",
        name=file.name,
        trusted=lambda url: downloads.is_at(url, server),
    )
