"""Serializer fields that take JSON values as they are, where DRF's would convert or trim them."""

import binascii
import re
import time
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from formation.limits import ID_CHARACTERS
from formation.text import storable

_NOT_IN_AN_ID = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_DATA_URL = re.compile(r"(data:[^,]{0,200},)?")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
# Each call holds Python's lock, and with it every stream of the process.
_DECODED_AT_ONCE = 256 * 1024


class IdField(serializers.CharField):
    def __init__(self, *, max_length: int = ID_CHARACTERS, **options: Any) -> None:
        super().__init__(max_length=max_length, trim_whitespace=False, **options)

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise serializers.ValidationError("Must be a JSON string, in quotes.")
        if _NOT_IN_AN_ID.search(data):
            raise serializers.ValidationError("Must not hold control characters, such as a line break.")
        return data


class TextField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise serializers.ValidationError("Must be a JSON string, in quotes.")
        return storable(data)


class WholeNumberField(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if type(data) is not int:
            raise serializers.ValidationError("Must be a JSON integer, with no quotes or fraction.")
        return data


@extend_schema_field({"type": "string", "contentEncoding": "base64"})
class Base64Field(serializers.Field):
    """In either alphabet, with or without line breaks, padding and the start of a data URL."""

    def to_internal_value(self, data: Any) -> bytes:
        if not isinstance(data, str):
            raise serializers.ValidationError("Must be a JSON string, in quotes.")
        pieces, left_over = [], b""
        try:
            for start in range(len(_DATA_URL.findall(data[:256])[0]), len(data), _DECODED_AT_ONCE):
                piece = data[start : start + _DECODED_AT_ONCE].encode().translate(_URL_SAFE, b" \t\r\n")
                piece = left_over + piece
                whole = len(piece) - len(piece) % 4
                pieces.append(binascii.a2b_base64(piece[:whole], strict_mode=True))
                left_over = piece[whole:]
                # Hands the interpreter over. The event loop would otherwise wait 5 ms for it after each system call.
                time.sleep(0)
            pieces.append(binascii.a2b_base64(left_over + b"=" * (-len(left_over) % 4), strict_mode=True))
        except ValueError:
            raise serializers.ValidationError("Must be the file's bytes in base64.") from None
        return b"".join(pieces)
