"""What a Telegram message holds."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from apps.connectors.chat.files import UNSUPPORTED, SentFile
from apps.connectors.chat.quotes import Quote

# By the field that holds each. A message with none of these, no file and no text is one of Telegram's own notices.
_UNREADABLE = {
    **{kind: kind for kind in ("animation", "audio", "checklist", "contact", "dice", "game")},
    **{kind: kind for kind in ("location", "poll", "sticker", "story", "video")},
    "paid_media": "paid media",
    "video_note": "video message",
    "voice": "voice message",
}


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

    def words(self) -> str:
        """With each link's address, which Telegram keeps apart from the text."""
        units, pieces, done = self._units(), [], 0
        for entity, label in sorted(self.marked_up(), key=lambda marked: marked[0].offset):
            if entity.url and 2 * entity.offset >= done:
                pieces += [_decoded(units[done : 2 * entity.offset]), f"[{label}]({entity.url})"]
                done = 2 * (entity.offset + entity.length)
        return "".join([*pieces, _decoded(units[done:])])

    def sent_files(self) -> list[SentFile]:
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

    def quotes(self) -> list[Quote]:
        """The passage that was picked, or else all of the message that is replied to."""
        replied = self.reply_to_message
        quoted = self.quote or replied
        return [Quote(replied.author if replied else "", quoted.words())] if quoted else []


def _decoded(units: bytes) -> str:
    return units.decode("utf-16-le", "replace")
