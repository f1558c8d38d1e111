"""AG-UI's media parts as Formation's attachments, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.request import DataHandler, Request

from .conversation import Conversation
from .errors import invalid
from .files import MAX_FILES, attachment_id_in, check_size, file_url
from .state import FilePart


@dataclass(frozen=True)
class NewFile:
    name: str
    data: bytes = field(repr=False)
    media_type: str


File = NewFile | str
"""A file that came inline, or a stored one's id."""


def files_in(parts: list[Any]) -> list[File]:
    if len(parts) > MAX_FILES:
        raise invalid(f"A message can hold at most {MAX_FILES} files.")
    return [_file(part) for part in parts]


def _file(part: object) -> File:
    match part:
        # `binary` is how clients before 1.0 send a file.
        case {"source": {"type": "data", "value": str(data)}} | {"type": "binary", "data": str(data)}:
            # `FileReader` leaves a prefix on it.
            url = data if data.startswith("data:") else f"data:;base64,{data.rpartition(',')[2]}"
        case {"source": {"type": "url", "value": str(url)}} | {"type": "binary", "url": str(url)}:
            pass
        case _:
            raise invalid("A message can hold only text, and files that have data or a URL.")
    if url.startswith("data:"):
        return NewFile(_name(part), _decoded(url), _media_type(part, url))
    if stored := attachment_id_in(url):
        return stored
    raise invalid("A file's URL must be a data URL, or one of this chat's. Links are not fetched.")


def _name(part: object) -> str:
    match part:
        case {"metadata": {"filename": str(name)}} | {"filename": str(name)} if name:
            return name
    return "file"


def _media_type(part: object, data_url: str) -> str:
    """The server reads text by its `charset`."""
    match part:
        case {"source": {"mimeType": str(declared)}} | {"mimeType": str(declared)} if (
            "charset" in declared.lower()
        ):
            return declared
    return data_url.partition(",")[0].removeprefix("data:").removesuffix(";base64")


def _decoded(data_url: str) -> bytes:
    try:
        return DataHandler().data_open(Request(data_url)).read()
    except ValueError:
        raise invalid("A file's data is not valid base64.") from None


async def attachments_of(
    conversation: Conversation, files: Sequence[File], max_bytes: int | None
) -> list[str]:
    """Uploads the files that came inline, and gives the ids of all. With no `max_bytes`, the app takes none."""
    ids = []
    for file in files:
        if isinstance(file, NewFile):
            if max_bytes is None:
                raise invalid('A message can hold only text, until the app adds "attachments" to allow.')
            check_size(len(file.data), max_bytes)
            file = await conversation.upload(file.data, name=file.name, media_type=file.media_type)
        ids.append(file)
    return ids


def media_part(file: FilePart, chat_url: str) -> dict[str, Any]:
    url = file_url(chat_url, file["attachmentId"])
    return {
        "type": "image" if file["mediaType"].startswith("image/") else "document",
        "source": {"type": "url", "value": url, "mimeType": file["mediaType"]},
        "metadata": {"filename": file["name"], "size": file["size"]},
    }
