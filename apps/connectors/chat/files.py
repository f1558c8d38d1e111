"""Files that come with a message, and why one may be of no use. A problem is told to the reader and the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from apps.connectors.capabilities import Capability
from apps.connectors.models import Connector
from formation.limits import FILE_BYTES, FILES_PER_MESSAGE

TURNED_OFF = "Files are turned off here."
UNSUPPORTED = "Only PNG, JPEG, WebP, GIF, PDF, DOCX, XLSX, PPTX and text files can be read."
ELSEWHERE = "It is not stored on the chat platform's own servers."
TOO_LARGE = f"It is over {FILE_BYTES // 2**20} MiB."
TOO_MANY = f"A message can have {FILES_PER_MESSAGE} files at most."
NOT_HANDED_OVER = (
    "The chat platform would not hand it over. It may be deleted, or the bot may lack permission."
)
UNKNOWN_KIND = "It is of a kind that I do not know."
UNREACHABLE = "It could not be downloaded just now. Please send it again."

_NAME_CHARACTERS = 100


class Unusable(Exception):
    """Its message is one of the problems above."""


@dataclass(frozen=True, kw_only=True)
class SentFile:
    name: str
    source: dict[str, Any] = field(default_factory=dict)
    """Where it can be had. Only the platform that made it reads it."""
    size: int = 0
    """As the platform declares it, if it does."""
    problem: str = ""
    """Why it is not worth downloading."""


def screened(connector: Connector, files: Sequence[SentFile]) -> list[SentFile]:
    """The same files, each with any problem that is known before it is downloaded."""
    if Capability.ATTACHMENTS not in connector.capabilities:
        return [file if file.problem == UNKNOWN_KIND else replace(file, problem=TURNED_OFF) for file in files]
    judged, room = [], FILES_PER_MESSAGE
    for file in files:
        problem = file.problem or (TOO_LARGE if file.size > FILE_BYTES else "" if room else TOO_MANY)
        judged.append(replace(file, problem=problem))
        room -= not problem
    return judged


def as_code(name: str) -> str:
    """A file's name as Markdown code, which it cannot leave."""
    name = "".join(one if one.isprintable() and one != "`" else " " for one in name)
    return f"`{name.strip()[:_NAME_CHARACTERS] or 'file'}`"
