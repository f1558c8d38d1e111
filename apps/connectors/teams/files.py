"""Files in Teams: a pasted image is kept by the Bot Connector, and an attached file in the sender's OneDrive."""

from collections.abc import Iterator
from typing import Any

import httpx2
from django.conf import settings

from apps.connectors.chat import downloads
from apps.connectors.chat.files import UNKNOWN_KIND, SentFile
from apps.connectors.models import Connector
from apps.connectors.teams.auth import AppLogin
from apps.connectors.teams.chat import TEAMS
from formation.encryption import decrypt, encrypt

_ONEDRIVE = "https://sharepoint.com"
# A copy of the text, a quote, and links' previews.
_NOTHING_NEW = (
    "text/html",
    "messageReference",
    "application/vnd.microsoft.card.hero",
    "application/vnd.microsoft.card.thumbnail",
)


def sent_files(attachments: list[dict[str, Any]]) -> Iterator[SentFile]:
    for attachment in attachments:
        name = str(attachment.get("name") or "")
        match attachment:
            case {
                "contentType": "application/vnd.microsoft.teams.file.download.info",
                "content": {"downloadUrl": str(url)},
            }:
                # Whoever has this address can read the file.
                yield SentFile(name=name or "file", source={"signed_url": encrypt(url)})
            # Emoji come as images too.
            case {"contentUrl": str(url)} if "/evergreen-assets/" in url:
                pass
            case {"contentType": str(kind), "contentUrl": str(url)}:
                unnamed = "image" if kind.startswith("image/") else "file"
                yield SentFile(name=name or unnamed, source={"url": url})
            case {"contentType": str(kind)} if kind not in _NOTHING_NEW:
                yield SentFile(
                    name=name or ("card" if ".card." in kind else "attachment"), problem=UNKNOWN_KIND
                )


async def download(connector: Connector, file: SentFile) -> bytes:
    if signed_url := file.source.get("signed_url"):
        return await downloads.download(TEAMS, decrypt(signed_url), name=file.name, trusted=is_microsofts)
    headers = {"Authorization": f"Bearer {await AppLogin(connector).token()}"}
    return await downloads.download(
        TEAMS, file.source["url"], name=file.name, trusted=may_see_token, headers=headers
    )


def is_microsofts(url: httpx2.URL) -> bool:
    return _is_service(url) or downloads.is_at(url, _ONEDRIVE, subdomains=True)


def may_see_token(url: httpx2.URL) -> bool:
    """Elsewhere on the service, the token would read other conversations."""
    return _is_service(url) and "/attachments/" in url.path


def _is_service(url: httpx2.URL) -> bool:
    return any(downloads.is_at(url, origin) for origin in settings.FORMATION_TEAMS_SERVICE_ORIGINS)
