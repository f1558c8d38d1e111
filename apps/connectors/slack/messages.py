"""What a Slack message holds, whether it comes in an event or in a thread's listing."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from apps.connectors.chat.files import ELSEWHERE, UNKNOWN_KIND, SentFile, as_code
from apps.connectors.chat.quotes import Quote
from apps.connectors.slack.blocks import markup_of

NEW_MESSAGE_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message")
# How the subtypes of edits and of Slack's own notices begin.
NOTICE_SUBTYPES = (
    *(
        "app_conversation_",
        "assistant_app_thread",
        "bot_",
        "channel_",
        "ekm_",
        "group_",
        "huddle_",
        "joiner_",
    ),
    *("message_", "pinned_item", "reminder_", "sh_room_", "slackbot_", "tabbed_canvas_", "tombstone"),
    "unpinned_item",
)
SLACKS_OWN_USERS = ("USLACK", "USLACKBOT")

_WORDLESS = ("actions", "context_actions", "divider", "rich_text")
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
    """A forwarded message, a link's preview, a pasted table, or the body of an app's message."""

    is_share: bool = False
    is_msg_unfurl: bool = False
    is_app_unfurl: bool = False
    from_url: str | None = None
    original_url: str | None = None
    author_name: str | None = None
    pretext: str | None = None
    title: str | None = None
    title_link: str | None = None
    text: str | None = None
    footer: str | None = None
    fallback: str | None = None
    fields: list[dict[str, Any]] | None = None
    blocks: list[Any] | None = None
    message_blocks: list[Any] | None = None
    files: list[_File] | None = None
    attachments: list["_Attachment"] | None = None

    @property
    def is_forward(self) -> bool:
        return self.is_share or self.is_msg_unfurl

    @property
    def is_senders_own(self) -> bool:
        is_preview = self.is_app_unfurl or self.from_url or self.original_url
        return bool(self.blocks or self.fields) and not (self.is_forward or is_preview)

    def markup(self) -> str:
        title = f"<{self.title_link}|{self.title}>" if self.title and self.title_link else self.title
        fields = [
            ": ".join(str(field[name]) for name in ("title", "value") if field.get(name) not in (None, ""))
            for field in self.fields or ()
        ]
        inner = [one.markup() for one in self.attachments or ()]
        shown = markup_of([self.pretext, title, _with_blocks(self.text or "", self._blocks()), fields, inner])
        # A forward's footer and fallback only say where it is from.
        if self.is_forward:
            return shown or ("" if self.files else self.fallback or "")
        return markup_of([shown or self.fallback, self.footer])

    def all_files(self) -> list[_File]:
        return [*(self.files or ()), *(file for one in self.attachments or () for file in one.all_files())]

    def _blocks(self) -> list[Any]:
        for forwarded in self.message_blocks or ():
            match forwarded:
                case {"message": {"blocks": list(blocks)}} if not self.blocks:
                    return blocks
        return self.blocks or []


class SlackMessage(BaseModel):
    text: str = ""
    bot_id: str | None = None
    blocks: list[Any] | None = None
    files: list[_File] = []
    attachments: list[_Attachment] = []

    def markup(self) -> str:
        """The sender's own words, with any table that they pasted."""
        own = [one.markup() for one in self.attachments if one.is_senders_own]
        return "\n\n".join(filter(None, [self._body(), *own]))

    def mentioned(self) -> list[str]:
        return _PERSON.findall(markup_of([self._body(), *(one.markup() for one in self.attachments)]))

    def quotes(self, names: Mapping[str, str]) -> list[Quote]:
        return [
            Quote(one.author_name or "", as_typed(one.markup(), names))
            for one in self.attachments
            if one.is_forward
        ]

    def sent_files(self) -> list[SentFile]:
        # An attachment can be written by hand, so Slack is asked where its files are.
        forwarded = [file for one in self.attachments if one.is_forward for file in one.all_files()]
        addressed = [(file, file.url_private_download or file.url_private) for file in self.files]
        return [
            SentFile(
                name=file.name or "file",
                source={"id": file.id, "url": url},
                size=file.size,
                # Whoever adds such a file chooses its address.
                problem=ELSEWHERE if file.is_external else "",
            )
            for file, url in [*addressed, *((file, "") for file in forwarded)]
        ]

    def unknown_parts(self) -> list[SentFile]:
        own = [block for one in self.attachments if one.is_senders_own for block in one.blocks or ()]
        kinds = [_kind_of(block) for block in [*(self.blocks or ()), *own] if not markup_of(block)]
        return [SentFile(name=kind, problem=UNKNOWN_KIND) for kind in kinds if kind not in _WORDLESS]

    def in_full(self, names: Mapping[str, str]) -> str:
        """With what is attached, which for an alert is all that it says."""
        attached = [as_typed(one.markup(), names) for one in self.attachments if not one.is_forward]
        forwarded = [quote.marked() for quote in self.quotes(names)]
        files = [f"(A file that you cannot see: {as_code(file.name)})" for file in self.sent_files()]
        return "\n".join(filter(None, [as_typed(self._body(), names), *attached, *forwarded, *files]))

    def _body(self) -> str:
        # What a person types comes twice, as `text` and as rich text.
        is_typed = self.text and not self.bot_id
        blocks = [block for block in self.blocks or () if not (is_typed and _kind_of(block) == "rich_text")]
        return _with_blocks(self.text, blocks)


def _with_blocks(text: str, blocks: list[Any]) -> str:
    """`text` may be a copy of the blocks, or only what a notification shows."""
    said = _letters(text)
    others = [markup for markup in map(markup_of, blocks) if not (said and _letters(markup) == said)]
    return "\n".join(filter(None, [text, *others]))


def _letters(markup: str) -> str:
    return "".join(filter(str.isalnum, markup))


def _kind_of(block: Any) -> str:
    return str(block.get("type", "block")) if isinstance(block, dict) else "block"


def as_typed(text: str, names: Mapping[str, str]) -> str:
    text = _LINK.sub(lambda link: f"[{link[2]}]({link[1]})" if link[2] else link[1], text)
    text = _PERSON.sub(lambda person: f"@{names[person[1]]}" if person[1] in names else person[0], text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
