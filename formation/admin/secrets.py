"""Controls for secrets. What is typed is never sent back readable, yet outlasts a save that is refused."""

from typing import Any

from django import forms
from django.utils.html import format_html

from formation.encryption import MissingKey, decrypt, encrypt


class _Unreadable(str):
    """What was kept under an encryption key that has gone since."""


def refuse_unreadable(value: Any) -> None:
    if isinstance(value, _Unreadable):
        raise forms.ValidationError("What you typed before could not be kept. Type it again.")


class _KeepingSecret(forms.Widget):
    """Beside an error, a ticked box holds the text, encrypted."""

    def format_value(self, value: Any) -> None:
        return None

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        control = super().render(name, None, attrs, renderer)
        if not (value or "").strip() or isinstance(value, _Unreadable):
            return control
        return format_html(
            '{}<label class="help"><input type="checkbox" name="{}-kept" value="{}" autocomplete="off" checked> '
            "Use what you typed here before, unless you type again</label>",
            control,
            name,
            # No stored credential is a list, so none can be passed off as typed.
            encrypt([name, value]),
        )

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        typed, kept = data.get(name), data.get(f"{name}-kept")
        if (typed or "").strip() or not kept:
            return typed
        try:
            match decrypt(kept):
                case [field, str(text)] if field == name:
                    return text
        except (MissingKey, ValueError):
            pass
        return _Unreadable("unreadable")


class SecretInput(_KeepingSecret, forms.PasswordInput):
    pass


class SecretTextarea(_KeepingSecret, forms.Textarea):
    pass
