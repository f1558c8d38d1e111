"""What a message holds after its text. Each part is stored under its `type`, less its empty optional fields."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any, ClassVar, Self, TypeVar

from apps.conversations.reading.prepared import PDF
from formation.limits import FILE_NAME_CHARACTERS
from formation.text import storable


@dataclass(frozen=True, kw_only=True)
class File:
    """It has one of `attachment_id`, `source` and `problem`. One with a `source` is not in the feed."""

    type: ClassVar = "file"

    name: str
    attachment_id: str = ""
    media_type: str = ""
    size: int = 0
    characters: int = 0
    pages: int = 0
    shown_type: str = ""
    shown_size: int = 0
    """The size is set if a model gets an image or a PDF that was made from this one."""
    source: dict[str, Any] | None = None
    """Where on a chat platform it has yet to be downloaded from. Only that platform's code reads it."""
    problem: str = ""
    """Why it cannot be used, as a sentence."""

    @property
    def kind(self) -> str:
        """`image`, `pdf` or `text`, and empty unless it is stored."""
        if self.media_type.startswith("image/"):
            return "image"
        return {PDF: "pdf", "": ""}.get(self.media_type, "text")

    def is_readable_by(self, accepts: Collection[str]) -> bool:
        return self.characters > 0 or self.kind == "text" or self.kind in accepts

    def with_tidy_name(self) -> Self:
        printable = "".join(" " if each < " " else each for each in self.name[:FILE_NAME_CHARACTERS])
        return replace(self, name=storable(printable).strip() or "file")


@dataclass(frozen=True, kw_only=True)
class Aside:
    """Words that the model is shown before the message, and readers never."""

    type: ClassVar = "aside"

    heading: str
    """Formation's own."""
    quotes: Sequence[dict[str, str]] = ()
    """Other people's, each a `Quote`."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """A link that one of the run's tools returned."""

    type: ClassVar = "source"

    url: str
    title: str
    cited: bool
    """The reply's text holds the address."""


@dataclass(frozen=True, kw_only=True)
class Card:
    """What a tool gave a page to draw. The message's text says the same in words."""

    type: ClassVar = "data"

    card_type: str
    data: Any


Part = File | Aside | Source | Card
Typed = TypeVar("Typed", bound=Part)


def parts_of(wanted: type[Typed], stored: Iterable[dict[str, Any]]) -> list[Typed]:
    build: Any = wanted
    return [
        build(**{name: value for name, value in part.items() if name != "type"})
        for part in stored
        if part["type"] == wanted.type
    ]


def as_stored(parts: Iterable[Part]) -> list[dict[str, Any]]:
    return [
        {"type": part.type}
        | {
            field.name: value
            for field in fields(part)
            if (value := getattr(part, field.name)) or field.default is MISSING
        }
        for part in parts
    ]
