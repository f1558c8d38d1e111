"""Files that come with a message, and why one may be of no use. A problem is told to the reader and the model."""

from dataclasses import dataclass, field
from typing import Any

TURNED_OFF = "Files are turned off here."
UNSUPPORTED = "Only PNG, JPEG, WebP, GIF, PDF and text files can be read."
ELSEWHERE = "It is not stored on the chat platform's own servers."

_NAME_CHARACTERS = 100


@dataclass(frozen=True, kw_only=True)
class SentFile:
    name: str
    source: dict[str, Any] = field(default_factory=dict)
    """Where it can be had. Only the platform that made it reads it."""
    size: int = 0
    """As the platform declares it, if it does."""
    problem: str = ""
    """Why it is not worth downloading."""


def as_code(name: str) -> str:
    """A file's name as Markdown code, which it cannot leave."""
    name = "".join(one if one.isprintable() and one != "`" else " " for one in name)
    return f"`{name.strip()[:_NAME_CHARACTERS] or 'file'}`"
