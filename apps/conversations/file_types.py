"""What a file is, by its content, and so who reads it. Names and declared types are often wrong."""

import asyncio
import re

from apps.conversations.reading.prepared import ARCHIVE, Prepared, Unreadable
from apps.conversations.reading.process import read_apart
from apps.conversations.reading.text import read_text
from formation.errors import Refusal, file_too_large
from formation.limits import FILE_BYTES

_IMAGE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|RIFF.{4}WEBP|GIF8[79]a", re.DOTALL)
_ZIP = b"PK\x03\x04"
_PDF_MARK = re.compile(rb"(\xef\xbb\xbf)?[\s\0]*%PDF-")
# With its first object, as a text may only speak of the mark.
_PDF_START = re.compile(rb"%PDF-.{0,1024}?[\r\n]\d{1,9} \d{1,5} obj", re.DOTALL)
# Viewers look this far for the start of a PDF, and for its end.
_PDF_SLACK = 1024
_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_USABLE = "Send a PNG, JPEG, WebP, GIF, PDF, DOCX, XLSX, PPTX or text file. If it is text, save it as UTF-8."
_INSTEAD = {
    "image": "Send it as a JPEG or a PNG.",
    "audio": "Send a transcript, or write it as a message.",
    "video": "Send screenshots, or a transcript.",
}
_ARCHIVES = ("zip", "tar", "rar", "gz", "bz2", "7z", "xz", "zst")


async def prepare(data: bytes, charset: str = "") -> Prepared:
    """Raises a `Refusal` whose message suits the person who sent the file."""
    if len(data) > FILE_BYTES:
        raise file_too_large()
    try:
        return await _read(data, charset)
    except Unreadable as problem:
        raise Refusal(400, "unsupported_file", str(problem)) from None


async def _read(data: bytes, charset: str) -> Prepared:
    if _IMAGE.match(data):
        return await read_apart("image", data)
    if data.startswith(_ZIP):
        if data.startswith(b"mimetypeapplication/vnd.oasis.opendocument", 30):
            raise Unreadable("An OpenDocument file cannot be used. Save it as DOCX, XLSX, PPTX or PDF.")
        return await read_apart("office", data)
    if _is_pdf(data):
        return await read_apart("pdf", data)
    return await asyncio.to_thread(_read_other, data, charset)


def _is_pdf(data: bytes) -> bool:
    if _PDF_MARK.match(data, endpos=_PDF_SLACK):
        return True
    start = data.find(b"%PDF-")
    is_in_place = start < _PDF_SLACK or data[-_PDF_SLACK:].rstrip().endswith(b"%%EOF")
    return start >= 0 and is_in_place and bool(_PDF_START.match(data, start))


def _read_other(data: bytes, charset: str) -> Prepared:
    # Text comes first, as a CSV that begins with "BMI" has the signature of a bitmap.
    if text := read_text(data, charset):
        return text
    if data.startswith(_OLD_OFFICE):
        raise Unreadable(
            "This Office file has a password, or an old format such as DOC or XLS. "
            "Save it as DOCX, XLSX or PPTX, without a password."
        )
    import filetype

    if not (kind := filetype.guess(data)):
        raise Unreadable(f"This kind of file cannot be used. {_USABLE}")
    if kind.extension in _ARCHIVES:
        raise Unreadable(ARCHIVE)
    family = kind.mime.partition("/")[0]
    named = f"{kind.extension.upper()} {family if family in _INSTEAD else 'file'}"
    raise Unreadable(f"This {named} cannot be used. {_INSTEAD.get(family, _USABLE)}")
