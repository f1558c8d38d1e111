"""What each kind of file comes to."""

import pytest

from apps.conversations.reading.prepared import Unreadable
from apps.conversations.reading.text import read_text


@pytest.mark.parametrize(
    ("text", "codec", "charset"),
    [
        ("5 € “net”", "cp1252", "ISO-8859-1"),
        ("髙橋 ①", "cp932", "windows-31j"),
        ("朱镕基", "gbk", "gb2312"),
        ("똠방각하", "cp949", "ks_c_5601-1987"),
        ("Привет", "koi8-r", "koi8-r"),
        ("日本語", "iso2022_jp", "iso-2022-jp"),
        ("No mark", "utf-16-be", "utf-16be"),
        ("Crème", "utf-8", "iso-8859-1"),
        ("Crème", "utf-8", "binary"),
        ("Crème", "utf-8-sig", "shift_jis"),
        ("Crème", "utf-16", "utf-8"),
        ("Crème", "utf-32", ""),
    ],
)
def test_text_is_read_exactly(text, codec, charset):
    data = text.encode(codec)
    prepared = read_text(data, charset)
    assert ((prepared.text or data).decode("utf-8-sig"), prepared.characters) == (text, len(text))


@pytest.mark.parametrize(
    "charset", ["", "utf-8", "us-ascii", "shift_jis", "nonsense", "unicode_escape", "a\0\r\n"]
)
def test_bytes_that_are_not_of_their_charset_are_refused(charset):
    with pytest.raises(Unreadable, match="Save it as UTF-8"):
        read_text(b"plain\n" * 20_000 + b"caf\xe9", charset)
