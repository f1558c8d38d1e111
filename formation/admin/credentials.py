"""A form for a row that holds a server's address, and write-only credentials for that server."""

from collections.abc import Mapping
from typing import Any, ClassVar

from django import forms
from django.utils.crypto import salted_hmac

from formation.credentials import carried_along, origin_of
from formation.credentials import is_stored as is_stored

_QUESTION, _TYPED_FOR = "send_stored-question", "typed-for"


class CredentialsForm(forms.ModelForm):
    """`new_NAME` replaces a credential and `drop_NAME` forgets it. None goes to another origin unasked."""

    url_field: ClassVar[str]
    credentials: ClassVar[Mapping[str, str]]
    """What to call each column."""

    # Hidden until the address is changed to another origin.
    send_stored = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.also_changed: set[str] = set()
        # What the page must send back, so that a save is judged by what the operator saw.
        self.hidden_inputs: dict[str, str] = {}
        # Merging replaces an address that was not edited with the row's, which the operator may not have seen.
        self._seen_origin = origin_of(self.data.get(self.url_field, "").strip())

    def full_clean(self) -> None:
        # Not in `clean`, which runs before the model has judged the address.
        super().full_clean()
        if self.is_bound and self.url_field in self.cleaned_data:
            url = self.cleaned_data[self.url_field]
            self._check_typed(origin_of(url))
            if not self.instance._state.adding:
                self._check_stored(self.initial[self.url_field], url)
        elif self.is_bound:
            self.hidden_inputs[_TYPED_FOR] = self.data.get(_TYPED_FOR, "")

    def _check_typed(self, origin: str) -> None:
        self.hidden_inputs[_TYPED_FOR] = origin
        for name, label in self.credentials.items():
            field = f"new_{name}"
            # One that was not typed just now is kept from a save that was refused.
            meant = self._seen_origin if self.data.get(field, "").strip() else self.data.get(_TYPED_FOR)
            if self.cleaned_data.get(field) and meant and meant != origin:
                self.add_error(
                    field,
                    f"You typed the {label} for {meant}, and the address is now {origin}. "
                    "Save again only if that is right.",
                )

    def _check_stored(self, old_url: str, new_url: str) -> None:
        replaced = list(filter(self._replaces, self.credentials))
        carried = carried_along(self.instance, old_url=old_url, new_url=new_url, replaced=replaced)
        if not carried:
            return
        old, new = origin_of(old_url), origin_of(new_url)
        # With the stored values, so that consent lapses if someone replaces one meanwhile.
        subject = [old, new, *((name, self.instance.__dict__[name]) for name in carried)]
        question = self.hidden_inputs[_QUESTION] = salted_hmac(_QUESTION, repr(subject)).hexdigest()
        agreed = self.cleaned_data["send_stored"] and self.data.get(_QUESTION) == question
        names = " and ".join(self.credentials[name] for name in carried)
        consent = self["send_stored"]
        consent.label = f"Send the stored {names} to {new}"
        consent.field.widget = forms.CheckboxInput(check_test=lambda _: agreed)
        if not agreed:
            self.add_error(
                "send_stored",
                f"The {names} stored for {old} would go to {new}. "
                "Agree to that, or replace or forget what is stored.",
            )

    def _replaces(self, credential: str) -> bool:
        typed = f"new_{credential}"
        return typed in self.errors or any(map(self.cleaned_data.get, (typed, f"drop_{credential}")))

    def save(self, commit: bool = True) -> Any:
        for name in filter(self._replaces, self.credentials):
            setattr(self.instance, name, self.cleaned_data[f"new_{name}"])
            self.also_changed.add(name)
        return super().save(commit)
