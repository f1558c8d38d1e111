"""A file as a message names it. `Message.files` holds these, so that showing a message reads no attachment."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from apps.conversations.file_types import PDF, TEXT
from formation.limits import FILE_NAME_CHARACTERS
from formation.text import storable


@dataclass(frozen=True, kw_only=True)
class File:
    """It has one of `attachment_id`, `source` and `problem`. One with a `source` is not in the feed."""

    name: str
    attachment_id: str = ""
    media_type: str = ""
    size: int = 0
    characters: int = 0
    source: dict[str, Any] | None = None
    """Where on a chat platform it has yet to be downloaded from. Only that platform's code reads it."""
    problem: str = ""
    """Why it cannot be used, as a sentence."""

    @property
    def kind(self) -> str:
        """`image`, `pdf` or `text`, and empty unless it is stored."""
        return {PDF: "pdf", TEXT: "text", "": ""}.get(self.media_type, "image")

    def is_readable_by(self, accepts: Collection[str]) -> bool:
        return self.kind == "text" or self.kind in accepts

    def with_tidy_name(self) -> Self:
        printable = "".join(" " if each < " " else each for each in self.name[:FILE_NAME_CHARACTERS])
        return replace(self, name=storable(printable).strip() or "file")


def files_of(stored: list[dict[str, Any]]) -> list[File]:
    return [File(**fields) for fields in stored]


def as_stored(files: Iterable[File]) -> list[dict[str, Any]]:
    return [{name: value for name, value in asdict(file).items() if value} for file in files]
