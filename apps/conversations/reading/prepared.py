"""What reading a file comes to."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from formation.limits import DOCUMENT_CHARACTERS
from formation.text import storable

PDF = "application/pdf"
TEXT = "text/plain"
ARCHIVE = "This kind of file cannot be used. It is an archive, so send the files in it."
TOO_COSTLY = "It takes too much time or memory to read. Send a smaller or simpler file."


@dataclass(frozen=True)
class Prepared:
    media_type: str
    encoding: str = ""
    """A text file's, by a name that browsers know."""
    characters: int = 0
    pages: int = 0
    text: bytes | None = field(default=None, repr=False)
    """In UTF-8. None if the file has no text, or is its own."""
    shown: bytes | None = field(default=None, repr=False)
    """The image or PDF that a model gets. None if that is the file itself."""
    shown_type: str = ""


class Unreadable(Exception):
    """Its message suits the person who sent the file, and quotes nothing from it."""


def document(media_type: str, lines: Iterable[str]) -> Prepared:
    kept, room = [], DOCUMENT_CHARACTERS
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            raise Unreadable(f"It has over {DOCUMENT_CHARACTERS:,} characters. Send a part of it.")
        kept.append(line)
    text = storable("\n".join(kept).strip())
    return Prepared(media_type, characters=len(text), text=text.encode() or None)
