"""Serializer fields that take JSON values as they are, where DRF's would convert or trim them."""

import re
from typing import Any

from rest_framework import serializers

from formation.limits import ID_CHARACTERS
from formation.text import storable

_NOT_IN_AN_ID = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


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
