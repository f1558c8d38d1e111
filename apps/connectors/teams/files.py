"""Files in Teams: a pasted image is kept by the Bot Connector, and an attached file in the sender's OneDrive."""

from collections.abc import Iterator
from typing import Any

from apps.connectors.chat.files import SentFile


def sent_files(attachments: list[dict[str, Any]]) -> Iterator[SentFile]:
    for attachment in attachments:
        name = str(attachment.get("name") or "")
        match attachment:
            case {
                "contentType": "application/vnd.microsoft.teams.file.download.info",
                "content": {"downloadUrl": str(url)},
            }:
                yield SentFile(name=name or "file", source={"url": url, "needs_token": False})
            # Emoji come as images too.
            case {"contentType": str(kind), "contentUrl": str(url)} if "/evergreen-assets/" not in url:
                unnamed = "image" if kind.startswith("image/") else "file"
                yield SentFile(name=name or unnamed, source={"url": url, "needs_token": True})
