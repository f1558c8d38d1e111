"""What a Telegram message holds."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from apps.connectors.chat.files import UNKNOWN_KIND, UNSUPPORTED, SentFile
from apps.connectors.chat.quotes import Quote
from apps.connectors.telegram import rich

# By the field or the block that holds each.
_UNREADABLE = {
    **{kind: kind for kind in ("animation", "audio", "checklist", "contact", "dice", "game")},
    **{kind: kind for kind in ("location", "map", "poll", "sticker", "story", "video")},
    "paid_media": "paid media",
    "video_note": "video message",
    "voice": "voice message",
    "voice_note": "voice message",
}
# How the fields of Telegram's own notices begin. Nothing else tells one from a kind of message that is new.
_NOTICES = (
    *("boost_added", "channel_chat_created", "chat_", "checklist_tasks_", "community_", "connected_website"),
    *("delete_chat_photo", "direct_message_price_", "forum_topic_", "general_forum_topic_", "gift"),
    *("giveaway_completed", "giveaway_created", "group_chat_created", "left_chat_", "managed_bot_"),
    *("message_auto_delete_", "migrate_", "new_chat_", "paid_message_price_", "pinned_message"),
    *("poll_option_", "proximity_alert_", "refunded_payment", "successful_payment", "suggested_post_"),
    *("supergroup_chat_created", "unique_gift", "user_shared", "users_shared", "video_chat_", "voice_chat_"),
    *("web_app_data", "write_access_allowed"),
)


class User(BaseModel):
    id: int
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()


class ChatObject(BaseModel):
    id: int
    type: str
    title: str = ""


class _Entity(BaseModel):
    type: str
    offset: int
    length: int
    user: User | None = None
    url: str = ""


class _File(BaseModel):
    file_id: str
    file_name: str = "file"
    file_size: int = 0
    width: int = 0


class _Origin(BaseModel):
    sender_user: User | None = None
    sender_user_name: str = ""
    chat: ChatObject | None = None
    sender_chat: ChatObject | None = None

    @property
    def name(self) -> str:
        chat = self.chat or self.sender_chat
        return self.sender_user.name if self.sender_user else chat.title if chat else self.sender_user_name


class Content(BaseModel):
    """A message, the one that it replies to, or the passage of that which it quotes."""

    model_config = ConfigDict(extra="allow")

    sender: User | None = Field(None, alias="from")
    sender_chat: ChatObject | None = None
    forward_origin: _Origin | None = None
    text: str | None = None
    caption: str = ""
    entities: list[_Entity] = []
    caption_entities: list[_Entity] = []
    photo: list[_File] = []
    document: _File | None = None
    rich_message: Any = None
    forum_topic_created: Any = None

    @property
    def author(self) -> str:
        if self.forward_origin:
            return self.forward_origin.name
        return self.sender_chat.title if self.sender_chat else self.sender.name if self.sender else ""

    def marked_up(self) -> list[tuple[_Entity, str]]:
        """Each entity with the text that it covers."""
        units = self._units()
        return [
            (one, _decoded(units[2 * one.offset : 2 * (one.offset + one.length)]))
            for one in self.entities or self.caption_entities
        ]

    def mentions(self) -> list[str]:
        """Each mention and command as it is written, and the id of each person who is named without one."""
        found = [text for one, text in self.marked_up() if one.type in ("mention", "bot_command")]
        found += [str(one.user.id) for one, _ in self.marked_up() if one.user]
        for part in rich.parts_of(self.rich_message):
            match part:
                case {"type": "mention" | "bot_command"}:
                    found.append(rich.inline(part))
                case {"type": "text_mention", "user": {"id": int(user)}}:
                    found.append(str(user))
        return found

    def words(self) -> str:
        """With each link's address, which Telegram keeps apart from the text."""
        if self.rich_message and not self.text:
            return rich.markdown_of(self.rich_message)
        units, pieces, done = self._units(), [], 0
        for entity, label in sorted(self.marked_up(), key=lambda marked: marked[0].offset):
            if entity.url and 2 * entity.offset >= done:
                pieces += [_decoded(units[done : 2 * entity.offset]), f"[{label}]({entity.url})"]
                done = 2 * (entity.offset + entity.length)
        return "".join([*pieces, _decoded(units[done:])])

    def sent_files(self) -> list[SentFile]:
        if self.rich_message:
            return [file for part in rich.parts_of(self.rich_message) for file in _files_in(part)]
        # An animation is given as a document too.
        for field in (self.model_extra or {}).keys() & _UNREADABLE:
            return [SentFile(name=_UNREADABLE[field], problem=UNSUPPORTED)]
        file = max(self.photo, key=lambda size: size.width, default=self.document)
        if file is None:
            return []
        name = "photo.jpg" if self.photo else file.file_name
        return [SentFile(name=name, source={"file_id": file.file_id}, size=file.file_size)]

    def _units(self) -> bytes:
        return (self.text or self.caption).encode("utf-16-le")


class MessageObject(Content):
    message_id: int
    sender: User = Field(alias="from")
    chat: ChatObject
    message_thread_id: int | None = None
    is_topic_message: bool = False
    media_group_id: str = ""
    reply_to_message: Content | None = None
    quote: Content | None = None

    @property
    def is_notice(self) -> bool:
        """Such as that a member has joined. A suggested post is a person's message."""
        fields = self.model_fields_set - {"suggested_post_info"}
        return not (self.text or self.caption) and any(field.startswith(_NOTICES) for field in fields)

    def unknown_parts(self) -> list[SentFile]:
        """A caption is always that of something."""
        if self.sent_files() or (self.words() and not self.caption):
            return []
        return [SentFile(name="attachment" if self.caption else "message", problem=UNKNOWN_KIND)]

    def quotes(self) -> list[Quote]:
        """The passage that was picked, or else all of the message that is replied to."""
        replied = self.reply_to_message
        quoted = self.quote or replied
        return [Quote(replied.author if replied else "", quoted.words())] if quoted else []


def _files_in(block: dict[str, Any]) -> list[SentFile]:
    """A block holds a file as a message does, in the field that its kind names."""
    kind = block["type"]
    if kind not in ("photo", "document", *_UNREADABLE):
        return []
    try:
        return Content.model_validate({kind: block.get(kind)}).sent_files()
    except ValidationError:
        return [SentFile(name=kind, problem=UNKNOWN_KIND)]


def _decoded(units: bytes) -> str:
    return units.decode("utf-16-le", "replace")
