"""Serializers that refuse what DRF would coerce or ignore: a value of another JSON type, a misspelt field."""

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
# DRF trims only free text.
_NAMES = (serializers.ChoiceField, serializers.RelatedField, serializers.UUIDField)

# A key with a line break or a curly quote inside was damaged on its way here, and no header can carry it.
validate_credential = RegexValidator(r"^[ -~]*$", "Use only printable ASCII, on one line.")


def _checked(field: Any, value: Any, path: str) -> Any:
    if field.read_only or (value is None and field.allow_null):
        return value
    value = _tidied(field, value)
    if remedy := _fault(field, value):
        raise serializers.ValidationError({path: remedy})
    child = getattr(field, "child", None) or getattr(field, "child_relation", None)
    if child and isinstance(value, dict):
        return {key: _checked(child, item, f"{path}.{key[:100]}") for key, item in value.items()}
    if child:
        return [_checked(child, item, f"{path}.{index}") for index, item in enumerate(value)]
    return value


def _tidied(field: Any, value: Any) -> Any:
    if isinstance(value, str) and isinstance(field, _NAMES):
        return value.strip()
    if isinstance(value, float) and isinstance(field, serializers.IntegerField) and value.is_integer():
        return int(value)
    return value


def _fault(field: Any, value: Any) -> str | None:
    for kind, expected, remedy in _JSON_TYPES:
        if isinstance(field, kind) and type(value) is not expected:
            return remedy
    if isinstance(field, serializers.ChoiceField) and value not in list(field.choices):
        return f"Enter one of: {', '.join(field.choices)}."
    if field.field_name.endswith("url") and "\ufffd" in value:
        return "It holds NUL or a damaged character."
    return None


def _refuse_unknown(serializer: Any, data: dict[str, Any]) -> None:
    if unknown := [name for name in data if name not in serializer.fields]:
        known = ", ".join(name for name, field in serializer.fields.items() if not field.read_only)
        raise serializers.ValidationError({unknown[0][:100]: f"There is no such field. Use: {known}."})


class Strict(serializers.Serializer):
    """Read-only fields are ignored, so that what was read can be edited and sent back."""

    def to_internal_value(self, data: Any) -> Any:
        _refuse_unknown(self, data)
        checked = {name: _checked(self.fields[name], value, name) for name, value in data.items()}
        return super().to_internal_value(checked)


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
