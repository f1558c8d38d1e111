"""Text files, in the encoding that they declare. None is guessed."""

import codecs
import re

from apps.conversations.reading.prepared import TEXT, Prepared, Unreadable

_SAVE_AS_UTF_8 = 'Save it as UTF-8 (in Excel, as "CSV UTF-8"), and send it again.'
# The mark of UTF-32 begins with that of UTF-16.
_MARKS: dict[str, bytes | tuple[bytes, ...]] = {
    "utf-8": codecs.BOM_UTF8,
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
# Windows writes larger sets under these names, and browsers read them so.
_WRITTEN_AS = {
    **dict.fromkeys(("shift_jis", "windows-31j", "x-sjis"), "cp932"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("tis-620", "windows-874"), "cp874"),
    **{"iso8859-1": "cp1252", "iso8859-9": "cp1254", "euc_kr": "cp949", "big5": "cp950"},
}
_LABEL = re.compile(r"[a-z0-9_.-]{1,20}")
# Python also has codecs that are no character set, such as `unicode_escape`.
_CHARACTER_SETS = (
    "utf-8",
    "utf-16",
    "utf-32",
    "ascii",
    "cp",
    "iso",
    "mac",
    "koi",
    "euc",
    "gb",
    "big",
    "shift",
)
# A log may hold a terminal's codes, and NULs from a crash.
_CONTROLS = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_MOST_CONTROLS = 0.25
# Compressed data has one in ten.
_MOST_CONTROLS_UNDECODED = 0.02
_SAMPLE = 65_536


def read_text(data: bytes, charset: str) -> Prepared | None:
    """None if it is no text at all."""
    label = _encoding_of(data, charset)
    try:
        text = data.decode(_codec(label)).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        if _share_of_controls(data[:_SAMPLE].decode("latin-1")) > _MOST_CONTROLS_UNDECODED:
            return None
        cause = (
            "Its charset is not known"
            if isinstance(error, LookupError)
            else f"It is not {label.upper()} text"
        )
        raise Unreadable(f"{cause}. {_SAVE_AS_UTF_8}") from None
    if not text:
        raise Unreadable("The file is empty.")
    if _share_of_controls(text[:_SAMPLE]) > _MOST_CONTROLS:
        return None
    return Prepared(TEXT, label, len(text), text=None if label == "utf-8" else text.encode())


def _encoding_of(data: bytes, charset: str) -> str:
    """Many programs declare one charset for whatever they send, so what the bytes say of themselves comes first."""
    for label, marks in _MARKS.items():
        if data.startswith(marks):
            return label
    label = charset.strip().lower()
    # These can pass for ASCII.
    may_be_declared = label.startswith(("utf-16", "utf-32", "iso-2022")) or not _is_utf_8(data)
    return label if label and may_be_declared else "utf-8"


def _is_utf_8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return False
    return True


def _codec(label: str) -> str:
    if not _LABEL.fullmatch(label):
        raise LookupError
    name = _WRITTEN_AS.get(label) or codecs.lookup(label).name
    name = _WRITTEN_AS.get(name, name)
    if not name.startswith(_CHARACTER_SETS):
        raise LookupError
    return name


def _share_of_controls(sample: str) -> float:
    return len(_CONTROLS.findall(sample)) / len(sample)
