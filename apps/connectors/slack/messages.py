"""What a Slack message holds, whether it comes in an event or in a thread's listing."""

import re
from collections.abc import Mapping

from pydantic import BaseModel

from apps.connectors.chat.files import ELSEWHERE, SentFile, as_code
from apps.connectors.chat.quotes import Quote

NEW_MESSAGE_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message")
SLACKS_OWN_USERS = ("USLACK", "USLACKBOT")

_LINK = re.compile(r"<((?:https?|mailto|tel):[^<>|]+)(?:\|([^<>]*))?>")
_PERSON = re.compile(r"<@(\w+)(?:\|[^<>]*)?>")


class _File(BaseModel):
    id: str = ""
    name: str | None = None
    size: int = 0
    is_external: bool = False
    url_private: str = ""
    url_private_download: str = ""


class _Attachment(BaseModel):
    """A forwarded message, a link's preview, or the body of an app's message."""

    is_share: bool = False
    is_msg_unfurl: bool = False
    author_name: str | None = None
    title: str | None = None
    text: str | None = None
    fallback: str | None = None


class SlackMessage(BaseModel):
    text: str = ""
    files: list[_File] = []
    attachments: list[_Attachment] = []

    def mentioned(self) -> list[str]:
        return _PERSON.findall(self.text)

    def quotes(self, names: Mapping[str, str]) -> list[Quote]:
        return [
            Quote(one.author_name or "", as_typed(one.text or "", names))
            for one in self.attachments
            if one.is_share or one.is_msg_unfurl
        ]

    def sent_files(self) -> list[SentFile]:
        return [
            SentFile(
                name=file.name or "file",
                source={"id": file.id, "url": file.url_private_download or file.url_private},
                size=file.size,
                # Whoever adds such a file chooses its address.
                problem=ELSEWHERE if file.is_external else "",
            )
            for file in self.files
        ]

    def in_full(self, names: Mapping[str, str]) -> str:
        """With what is attached, which for an alert is all that it says."""
        attached = [part for one in self.attachments for part in (one.title, one.text or one.fallback)]
        files = [f"(A file that you cannot see: {as_code(file.name)})" for file in self.sent_files()]
        return "\n".join([*(as_typed(text, names) for text in (self.text, *attached) if text), *files])


def as_typed(text: str, names: Mapping[str, str]) -> str:
    text = _LINK.sub(lambda link: f"[{link[2]}]({link[1]})" if link[2] else link[1], text)
    text = _PERSON.sub(lambda person: f"@{names[person[1]]}" if person[1] in names else person[0], text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
