"""What a file is, by its content. Names and declared types are often wrong."""

import codecs
import re
from dataclasses import dataclass

from formation.errors import Refusal, file_too_large
from formation.limits import FILE_BYTES

PDF = "application/pdf"
TEXT = "text/plain"

_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
    "image/gif": re.compile(rb"GIF8[79]a"),
    PDF: re.compile(rb"\s{0,64}%PDF-"),
}
# A log may hold a terminal's codes, a few broken bytes, and NULs from a crash. About half of a binary file is these.
_NOT_TEXT = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f\ufffd]")
_MOST_NOT_TEXT = 0.25
_SAMPLE_CHARACTERS = 65_536


@dataclass(frozen=True)
class FileType:
    media_type: str
    encoding: str = ""
    characters: int = 0


def judge(data: bytes) -> FileType:
    """Raises a `Refusal` whose message suits the person who sent the file."""
    if len(data) > FILE_BYTES:
        raise file_too_large()
    for media_type, signature in _SIGNATURES.items():
        if signature.match(data):
            return FileType(media_type)
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    text = data.decode(encoding, "replace").removeprefix("\ufeff")
    sample = text[:_SAMPLE_CHARACTERS]
    if text and len(_NOT_TEXT.findall(sample)) <= _MOST_NOT_TEXT * len(sample):
        return FileType(TEXT, encoding, len(text))
    cause = "This kind of file cannot be used." if data else "The file is empty."
    raise Refusal(400, "unsupported_file", f"{cause} Send a PNG, JPEG, WebP, GIF, PDF or UTF-8 text file.")
