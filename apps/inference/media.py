"""Images and PDFs in a request. A body names them, and gets their bytes only as it is sent.

So a body is small, and may be checksummed and shown to operators, and no file is ever whole in memory.
"""

import base64
import json
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from apps.inference.types import Media

_QUOTED_BYTES = re.compile(r"[A-Za-z0-9+/]{64,}")
# A multiple of three, so that the slices' base64 joins up.
SLICE_BYTES = 3 * 2**17


class Placeholder(str):
    """Stands for a file's base64. No text that anyone writes can pass for one."""

    prefix: str
    attachment_id: str

    @classmethod
    def of(cls, media: Media, *, as_url: bool) -> Self:
        return cls.naming(media.attachment_id, f"data:{media.media_type};base64," if as_url else "")

    @classmethod
    def naming(cls, attachment_id: str, prefix: str = "") -> Self:
        placeholder = cls(f"{prefix}[the bytes of attachment {attachment_id}]")
        placeholder.prefix, placeholder.attachment_id = prefix, attachment_id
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


@dataclass
class Contents:
    """The files of one request, by their attachments' ids."""

    sizes: Mapping[str, int]
    read: Callable[[str, int, int], Awaitable[bytes]]
    """Takes an id, a start and a length."""
    failure: Exception | None = None
    """What `read` raised. The HTTP client reports it as a broken connection."""

    def written(self, body: Any) -> tuple[int, AsyncIterator[bytes]]:
        """The length of the body's JSON with the files in it, and that JSON piece by piece."""
        mark, named = secrets.token_hex(), list(attachments_in(body))
        text = json.dumps(_marked(body, mark), ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        around = text.encode().split(mark.encode())
        length = sum(map(len, around)) + sum((self.sizes[each] + 2) // 3 * 4 for each in named)
        return length, self._pieces(around, named)

    async def _pieces(self, around: list[bytes], named: list[str]) -> AsyncIterator[bytes]:
        yield around[0]
        for attachment_id, after in zip(named, around[1:], strict=True):
            for start in range(0, self.sizes[attachment_id], SLICE_BYTES):
                try:
                    yield base64.b64encode(await self.read(attachment_id, start, SLICE_BYTES))
                except Exception as error:
                    self.failure = error
                    raise
            yield after


def _marked(value: Any, mark: str) -> Any:
    if isinstance(value, Placeholder):
        return value.prefix + mark
    if isinstance(value, dict):
        return {name: _marked(item, mark) for name, item in value.items()}
    return [_marked(item, mark) for item in value] if isinstance(value, list) else value


def without_contents(error: str) -> str:
    """A provider's error may quote the request."""
    return _QUOTED_BYTES.sub("[bytes]", error)
