"""A form for a row that holds a server's address, and write-only credentials for that server."""

from collections.abc import Mapping
from typing import Any, ClassVar

import httpx2
from django import forms
from django.db.models import Model

from formation.encryption import MissingKey


def is_stored(row: Model | None, credential: str) -> bool:
    try:
        return row is not None and bool(getattr(row, credential))
    except MissingKey:
        return True


class CredentialsForm(forms.ModelForm):
    """`new_NAME` replaces a credential and `drop_NAME` forgets it. One that stays needs consent to move host."""

    url_field: ClassVar[str]
    credentials: ClassVar[Mapping[str, str]]
    """What to call each column."""

    # Hidden until the address is changed to another host.
    send_stored = forms.BooleanField(
        label="Send the stored credentials to the new host", required=False, widget=forms.HiddenInput
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.also_changed: set[str] = set()

    def full_clean(self) -> None:
        # Not in `clean`, which runs before the model has judged the address.
        super().full_clean()
        if not self.is_bound or self.instance._state.adding or self.url_field not in self.cleaned_data:
            return
        old, new = (_origin(values[self.url_field]) for values in (self.initial, self.cleaned_data))
        kept = [
            label
            for name, label in self.credentials.items()
            if is_stored(self.instance, name) and not self._replaces(name)
        ]
        if kept and old != new:
            self.fields["send_stored"].widget = forms.CheckboxInput()
            if not self.cleaned_data["send_stored"]:
                self.add_error(
                    "send_stored",
                    f"The {' and '.join(kept)} stored for {old} would go to {new}. "
                    "Agree to that, or replace or forget what is stored.",
                )

    def _replaces(self, credential: str) -> bool:
        return any(self.cleaned_data.get(f"{action}_{credential}") for action in ("new", "drop"))

    def save(self, commit: bool = True) -> Any:
        for name in filter(self._replaces, self.credentials):
            setattr(self.instance, name, self.cleaned_data[f"new_{name}"])
            self.also_changed.add(name)
        return super().save(commit)


def _origin(url: str) -> str:
    parsed = httpx2.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"
