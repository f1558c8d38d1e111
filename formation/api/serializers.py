"""Serializers that refuse what DRF would coerce or ignore: a value of another JSON type, a misspelt field."""

from collections.abc import Iterator
from typing import Any

from django.core.validators import RegexValidator
from rest_framework import serializers

from formation.api.pagination import Pages

_JSON_TYPES: list[tuple[Any, type, str]] = [
    (serializers.BooleanField, bool, "Enter true or false."),
    (serializers.IntegerField, int, "Enter a whole number."),
    (
        serializers.ListField | serializers.ManyRelatedField | serializers.ListSerializer,
        list,
        "Enter a list.",
    ),
    (serializers.DictField | serializers.Serializer, dict, "Enter an object."),
    (serializers.CharField | serializers.UUIDField | serializers.RelatedField, str, "Enter a string."),
]

# A key with a line break or a curly quote inside was damaged on its way here, and no header can carry it.
validate_credential = RegexValidator(r"^[ -~]*$", "Use only printable ASCII, on one line.")


def _faults(field: Any, value: Any, path: str) -> Iterator[tuple[str, str]]:
    if field.read_only or (value is None and field.allow_null):
        return
    for kind, expected, remedy in _JSON_TYPES:
        if isinstance(field, kind) and type(value) is not expected:
            yield path, remedy
            return
    if isinstance(field, serializers.ChoiceField) and value not in list(field.choices):
        yield path, f"Enter one of: {', '.join(field.choices)}."
    elif field.field_name.endswith("url") and "\ufffd" in value:
        yield path, "It holds NUL or a damaged character."
    elif child := getattr(field, "child", None) or getattr(field, "child_relation", None):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _faults(child, item, f"{path}.{key}")


def _refuse_unknown(serializer: Any, data: dict[str, Any]) -> None:
    if unknown := [name for name in data if name not in serializer.fields]:
        known = ", ".join(name for name, field in serializer.fields.items() if not field.read_only)
        raise serializers.ValidationError({unknown[0][:100]: f"There is no such field. Use: {known}."})


class Strict(serializers.Serializer):
    """Read-only fields are ignored, so that what was read can be edited and sent back."""

    def to_internal_value(self, data: Any) -> Any:
        _refuse_unknown(self, data)
        for name, value in data.items():
            for path, remedy in _faults(self.fields[name], value, name):
                raise serializers.ValidationError({path: remedy})
        return super().to_internal_value(data)


class StrictModel(Strict, serializers.ModelSerializer):
    pass


class Query(serializers.Serializer):
    """A list's parameters. A misspelt filter must not quietly match everything."""

    cursor = serializers.CharField(required=False, help_text="From a page's `next` or `previous` link.")
    page_size = serializers.IntegerField(
        min_value=1, max_value=Pages.max_page_size, default=Pages.page_size, help_text="Results in a page."
    )

    def to_internal_value(self, data: Any) -> Any:
        """The lookups that the filters stand for."""
        _refuse_unknown(self, data)
        values = super().to_internal_value(data)
        return {name: value for name, value in values.items() if name not in Query._declared_fields}
