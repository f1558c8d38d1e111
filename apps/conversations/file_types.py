"""What a file is, by its content. Names and declared types are often wrong."""

import asyncio
import re

from apps.conversations.reading.prepared import PDF, Prepared, Unreadable
from apps.conversations.reading.text import read_text
from formation.errors import Refusal, file_too_large
from formation.limits import FILE_BYTES

_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
    "image/gif": re.compile(rb"GIF8[79]a"),
    PDF: re.compile(rb"\s{0,64}%PDF-"),
}


async def prepare(data: bytes, charset: str = "") -> Prepared:
    """Raises a `Refusal` whose message suits the person who sent the file."""
    if len(data) > FILE_BYTES:
        raise file_too_large()
    for media_type, signature in _SIGNATURES.items():
        if signature.match(data):
            return Prepared(media_type)
    try:
        if text := await asyncio.to_thread(read_text, data, charset):
            return text
        raise Unreadable(
            "This kind of file cannot be used. Send a PNG, JPEG, WebP, GIF, PDF or UTF-8 text file."
        )
    except Unreadable as problem:
        raise Refusal(400, "unsupported_file", str(problem)) from None
