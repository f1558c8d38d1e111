"""What reading a file comes to."""

from dataclasses import dataclass, field

PDF = "application/pdf"
TEXT = "text/plain"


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
