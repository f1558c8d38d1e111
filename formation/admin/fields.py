"""Form fields for what operators paste."""

import json
import re
import unicodedata
from typing import Any

from django import forms
from django.forms.fields import InvalidJSONInput

from formation.admin.secrets import SecretInput, SecretTextarea, refuse_unreadable
from formation.api.serializers import validate_credential
from formation.outbound import validate_headers
from formation.text import storable_json

# A single dot is left out: 100.000 is a hundred to some, and a hundred thousand to others.
_WHOLE_NUMBER = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(([, _'’])\d{3}(\3\d{3})*|(\.\d{3}){2,}))")


def stored_hint(stored: bool) -> str:
    """The placeholder of a write-only field."""
    return "Stored. Type to replace it." if stored else "Nothing is stored."


class SecretField(forms.CharField):
    """Write-only: its value is never shown, not even beside an error."""

    def __init__(self, *, stored: bool = False, **options: Any) -> None:
        attributes = {
            "autocomplete": "new-password",
            "placeholder": stored_hint(stored),
        }
        super().__init__(widget=SecretInput(attributes), validators=[validate_credential], **options)

    def clean(self, value: Any) -> str:
        refuse_unreadable(value)
        return super().clean(value)


class HeadersField(forms.CharField):
    widget = SecretTextarea({"rows": 2, "class": "code", "spellcheck": "false", "autocomplete": "off"})

    def clean(self, value: Any) -> dict[str, str]:
        refuse_unreadable(value)
        pairs = (line.partition(":") for line in super().clean(value).splitlines() if line.strip())
        headers = {name.strip(): text.strip() for name, _, text in pairs}
        validate_headers(headers)
        return headers


class TypedNumberField(forms.IntegerField):
    """A text box, because a browser's box for numbers sends nothing at all for what it cannot read."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "widget": forms.TextInput({"inputmode": "numeric"})})

    def to_python(self, value: Any) -> int | None:
        if not isinstance(value, str):
            return super().to_python(value)
        # Copied text may have narrow spaces, and invisible marks of direction.
        visible = "".join(each for each in value if unicodedata.category(each) != "Cf")
        text = " ".join(visible.split())
        if not text or _WHOLE_NUMBER.fullmatch(text):
            return super().to_python(re.sub(r"[^-\d]", "", text))
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            raise forms.ValidationError(
                f"The dot in {text} could mark decimals or thousands. "
                f"Write {text[:-4]} or {text.replace('.', '')}."
            )
        if re.fullmatch(r"[\d., _'’]+", text):
            raise forms.ValidationError(
                "Enter a whole number, with no decimals. Group digits only in threes."
            )
        raise forms.ValidationError("This is not a number. Use only digits, with no letter or unit.")


def _lines(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.splitlines()))))


class LinesField(forms.CharField):
    """A list of strings, one on each line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            widget=forms.Textarea({"rows": 3, "class": "code", "spellcheck": "false"}),
            required=False,
            **options,
        )

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return _lines(super().clean(value))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return _lines(data or "") != (initial or [])


class ProseField(forms.CharField):
    """Browsers submit line ends as CRLF, which would alter the text on every save."""

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class JsonField(forms.JSONField):
    def __init__(self, **options: Any) -> None:
        options["widget"] = forms.Textarea({"rows": 5, "class": "code", "spellcheck": "false"})
        super().__init__(**options)

    def to_python(self, value: Any) -> Any:
        try:
            parsed = storable_json(super().to_python(value.strip() if isinstance(value, str) else value))
            json.dumps(parsed, allow_nan=False)
        except RecursionError:
            raise forms.ValidationError("This is nested too deeply.") from None
        except ValueError:
            raise forms.ValidationError("JSON has no NaN or Infinity.") from None
        return parsed

    def bound_data(self, data: Any, initial: Any) -> Any:
        """Beside an error, the text is shown again exactly as it was typed."""
        return InvalidJSONInput(data or "")

    def prepare_value(self, value: Any) -> str:
        if isinstance(value, InvalidJSONInput):
            return value
        return "" if value in (None, {}) else json.dumps(value, ensure_ascii=False, indent=2)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (self.to_python(data) or None) != (initial or None)
