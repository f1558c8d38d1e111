"""Serializers that refuse what DRF would coerce or ignore: a value of another JSON type, a misspelt field."""

from typing import Annotated, Any, ClassVar

import pydantic
from django.core.validators import RegexValidator
from rest_framework import serializers

from formation.api.pagination import Pages
from formation.credentials import carried_along
from formation.fields import IdField

# A key with a line break or a curly quote inside was damaged on its way here, and no header can carry it.
validate_credential = RegexValidator(r"^[ -~]*$", "Use only printable ASCII, on one line.")


def _trimmed(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _json_type(field: Any) -> Any:
    """What pydantic must find in the body before DRF sees it. Names are trimmed here: DRF trims only free text."""
    kind: Any = Any
    match field:
        case serializers.BooleanField():
            kind = bool
        case serializers.IntegerField():
            kind = Annotated[int, pydantic.BeforeValidator(_whole)]
        case serializers.CharField() if not isinstance(field, IdField):
            kind = str
        case serializers.ChoiceField() | serializers.UUIDField() | serializers.RelatedField():
            kind = Annotated[str, pydantic.BeforeValidator(_trimmed)]
        case serializers.ListField() | serializers.ListSerializer():
            kind = list[_json_type(field.child)]  # type: ignore[misc]
        case serializers.ManyRelatedField():
            kind = list[_json_type(field.child_relation)]  # type: ignore[misc]
        case serializers.DictField():
            kind = dict[str, _json_type(field.child)]  # type: ignore[misc]
        case serializers.Serializer():
            kind = dict
    return kind | None if field.allow_null else kind


def _checked(field: Any, value: Any) -> Any:
    if field.read_only:
        return value
    name = field.field_name
    try:
        value = pydantic.TypeAdapter(_json_type(field)).validate_python(value, strict=True)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        path = ".".join(str(step)[:100] for step in (name, *fault["loc"]))
        raise serializers.ValidationError({path: f"{fault['msg']}."}) from None
    if isinstance(field, serializers.ChoiceField) and value not in (None, *field.choices):
        raise serializers.ValidationError({name: f"Enter one of: {', '.join(field.choices)}."})
    if name.endswith("url") and "\ufffd" in (value or ""):
        raise serializers.ValidationError({name: "It holds NUL or a damaged character."})
    return value


def _refuse_unknown(serializer: Any, data: dict[str, Any]) -> None:
    if unknown := [name for name in data if name not in serializer.fields]:
        known = ", ".join(name for name, field in serializer.fields.items() if not field.read_only)
        raise serializers.ValidationError({unknown[0][:100]: f"There is no such field. Use: {known}."})


class Strict(serializers.Serializer):
    """Read-only fields are ignored, so that what was read can be edited and sent back."""

    def to_internal_value(self, data: Any) -> Any:
        _refuse_unknown(self, data)
        checked = {name: _checked(self.fields[name], value) for name, value in data.items()}
        return super().to_internal_value(checked)


class StrictModel(Strict, serializers.ModelSerializer):
    pass


# For a row that holds a server's address. No docstring, which the schema would give to each subclass.
class WithCredentials(StrictModel):
    url_field: ClassVar[str]

    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        if self.instance and self.url_field in values:
            old_url, new_url = getattr(self.instance, self.url_field), values[self.url_field]
            if carried := carried_along(self.instance, old_url=old_url, new_url=new_url, replaced=values):
                message = (
                    f"It leads to another origin, which would get the stored {' and '.join(carried)}. "
                    f"In the same request, send {' and '.join(carried)} again, or empty to clear."
                )
                raise serializers.ValidationError({self.url_field: message})
        return values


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
