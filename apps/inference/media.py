"""Images and PDFs in a request. A body names them, and gets their bytes only as it is sent.

So a body is small, and may be checksummed and shown to operators.
"""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any, Self

from apps.inference.types import Media

_QUOTED_BYTES = re.compile(r"[A-Za-z0-9+/]{64,}")


class Placeholder(str):
    """Stands for a file's base64. No text that anyone writes can pass for one."""

    prefix: str
    attachment_id: str

    @classmethod
    def of(cls, media: Media, *, as_url: bool) -> Self:
        prefix = f"data:{media.media_type};base64," if as_url else ""
        placeholder = cls(f"{prefix}[the bytes of attachment {media.attachment_id}]")
        placeholder.prefix, placeholder.attachment_id = prefix, media.attachment_id
        return placeholder


def pdf_fields(media: Media) -> dict[str, str]:
    """For OpenAI's two APIs, which may judge a file by its name."""
    name = media.name if media.name.endswith(".pdf") else f"{media.name}.pdf"
    return {"filename": name, "file_data": Placeholder.of(media, as_url=True)}


def attachments_in(value: Any) -> Iterator[str]:
    if isinstance(value, Placeholder):
        yield value.attachment_id
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from attachments_in(item)


def with_contents(value: Any, contents: Mapping[str, bytes]) -> Any:
    if isinstance(value, Placeholder):
        return value.prefix + base64.b64encode(contents[value.attachment_id]).decode()
    if isinstance(value, dict):
        return {name: with_contents(item, contents) for name, item in value.items()}
    return [with_contents(item, contents) for item in value] if isinstance(value, list) else value


def without_contents(error: str) -> str:
    """A provider's error may quote the request."""
    return _QUOTED_BYTES.sub("[bytes]", error)
