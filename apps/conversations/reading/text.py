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
# UTF-16 without its mark has one beside each space, and in some scripts is otherwise valid UTF-8.
_LONE_NUL = re.compile("(?<!\0)\0(?!\0)")
_MOST_LONE_NULS = 0.03
_SAMPLE = 65_536
# HTTP's old default, which many programs declare for whatever they send.
_DEFAULT_LABELS = ("iso-8859-1", "latin1", "latin-1")


def read_text(data: bytes, charset: str) -> Prepared | None:
    """None if it is no text at all."""
    label = _encoding_of(data, charset)
    try:
        text = data.decode(_codec(label)).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        if _share(_CONTROLS, data[:_SAMPLE].decode("latin-1")) > _MOST_CONTROLS_UNDECODED:
            return None
        cause = (
            "Its charset is not known"
            if isinstance(error, LookupError)
            else f"It is not {label.upper()} text"
        )
        raise Unreadable(f"{cause}. {_SAVE_AS_UTF_8}") from None
    if not text:
        raise Unreadable("The file is empty.")
    sample = text[:_SAMPLE]
    if _share(_CONTROLS, sample) > _MOST_CONTROLS or _share(_LONE_NUL, sample) > _MOST_LONE_NULS:
        return None
    return Prepared(TEXT, label, len(text), text=None if label == "utf-8" else text.encode())


def _encoding_of(data: bytes, charset: str) -> str:
    """A declared charset is believed even of valid UTF-8, which a few words of GBK or Shift-JIS can be by chance."""
    for label, marks in _MARKS.items():
        if data.startswith(marks):
            return label
    label = charset.strip().lower() or "utf-8"
    # ISO-2022 passes for ASCII even where it is broken.
    if label.startswith("iso-2022") or (as_utf_8 := _decoded(data, "utf-8")) is None:
        return label
    return "utf-8" if label in _DEFAULT_LABELS or _decoded(data, label) in (None, as_utf_8) else label


def _decoded(data: bytes, label: str) -> str | None:
    try:
        return data.decode(_codec(label))
    except (UnicodeError, LookupError):
        return None


def _codec(label: str) -> str:
    if not _LABEL.fullmatch(label):
        raise LookupError
    name = _WRITTEN_AS.get(label) or codecs.lookup(label).name
    name = _WRITTEN_AS.get(name, name)
    if not name.startswith(_CHARACTER_SETS):
        raise LookupError
    return name


def _share(pattern: re.Pattern[str], sample: str) -> float:
    return len(pattern.findall(sample)) / len(sample)
