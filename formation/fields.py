"""Serializer fields that take JSON values as they are, where DRF's would convert or trim them."""

import binascii
import json
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from formation.json_body import storable_value
from formation.limits import ID_CHARACTERS
from formation.text import storable

OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}

_UNKNOWN_FIELDS_NAMED = 3
_NOT_IN_AN_ID = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_DATA_URL = re.compile(r"(data:[^,]{0,200},)?")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
# Each call holds Python's lock, and with it every stream of the process.
_DECODED_AT_ONCE = 256 * 1024


class ExactSerializer(serializers.Serializer):
    """Refuses a field that it does not know, which is most often a misspelt option."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            raise serializers.ValidationError({"non_field_errors": "Must be a JSON object."})
        unknown = islice((name for name in data if name not in self.fields), _UNKNOWN_FIELDS_NAMED)
        message = f"There is no such field. Use: {', '.join(self.fields)}."
        errors: Any = {name[:100]: message for name in unknown}
        try:
            values = super().to_internal_value(data)
        except serializers.ValidationError as error:
            errors |= error.detail
        if errors:
            raise serializers.ValidationError(errors)
        return values


def one_of(values: list[str], **options: Any) -> serializers.ChoiceField:
    *others, last = map(json.dumps, values)
    message = f"Must be {', '.join(others)} or {last}."
    return serializers.ChoiceField(values, error_messages={"invalid_choice": message}, **options)


def _measure(field: Any, data: str | list[Any]) -> None:
    """DRF would first check each item or character, however many there are."""
    if field.max_length is not None and len(data) > field.max_length:
        field.fail("max_length", max_length=field.max_length)


class ListField(serializers.ListField):
    def to_internal_value(self, data: Any) -> list[Any]:
        if isinstance(data, list):
            _measure(self, data)
        return super().to_internal_value(data)


class IdField(serializers.CharField):
    """An integer counts as its decimal string."""

    def __init__(self, *, max_length: int = ID_CHARACTERS, **options: Any) -> None:
        super().__init__(max_length=max_length, trim_whitespace=False, **options)

    def to_internal_value(self, data: Any) -> str:
        if type(data) is not int and not isinstance(data, str):
            raise serializers.ValidationError("Must be a JSON string or integer.")
        text = str(data)
        _measure(self, text)
        if _NOT_IN_AN_ID.search(text):
            raise serializers.ValidationError("Must not hold control characters, such as a line break.")
        return text


class TextField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise serializers.ValidationError("Must be a JSON string, in quotes.")
        _measure(self, data)
        return storable(data)


class JsonField(serializers.JSONField):
    def __init__(self, *, most_bytes: int, **options: Any) -> None:
        super().__init__(**options)
        self._most_bytes = most_bytes

    def to_internal_value(self, data: Any) -> Any:
        try:
            return storable_value(data, most_bytes=self._most_bytes)
        except ValueError as error:
            raise serializers.ValidationError(f"Must {error}.") from None


@extend_schema_field({"type": "object", "additionalProperties": {}})
class JsonObjectField(JsonField):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Must be a JSON object.")
        return super().to_internal_value(data)


class WholeNumberField(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if type(data) is not int:
            raise serializers.ValidationError("Must be a JSON integer, with no quotes or fraction.")
        return data


class MomentField(serializers.DateTimeField):
    def to_internal_value(self, value: Any) -> datetime:
        try:
            moment = datetime.fromisoformat(value.strip().upper())
            if moment.tzinfo:
                return moment.astimezone(UTC)
        except (AttributeError, ValueError, OverflowError):
            raise serializers.ValidationError(
                "Must be an ISO 8601 time, such as 2026-03-01T09:30:00Z."
            ) from None
        raise serializers.ValidationError(
            "Has no time zone, so it could be any of many moments. Add Z or an offset."
        )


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
