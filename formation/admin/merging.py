"""Saving a form whose row may have changed since the form was shown."""

import hashlib
import json
import re
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.functional import cached_property

_SHOWN = "shown-"


class MergingForm(forms.BaseModelForm):
    """The page carries a fingerprint of each value that it shows.

    A field that comes back as it was shown takes the row's present value. One that was edited, and has also
    changed in the row, is a conflict.
    """

    data: QueryDict

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._untouched: set[str] = set()
        self._conflicts: list[forms.BoundField] = []
        if any(name.startswith(_SHOWN) for name in self.data):
            self.data = self.data.copy()
            for bound in self:
                self._merge(bound)

    @property
    def fingerprints(self) -> dict[str, str]:
        """The hidden inputs. After a conflict they hold the row's values, so that saving again overrules those."""
        return {_SHOWN + bound.name: _fingerprint(_stored(bound)) for bound in self}

    def _merge(self, bound: forms.BoundField) -> None:
        sent, stored = _fingerprint(bound.data), _stored(bound)
        # A field that the page did not have cannot have been edited.
        shown = self.data.get(_SHOWN + bound.name, sent)
        if sent == shown:
            self._untouched.add(bound.name)
            self.data.setlist(bound.name, _as_posted(stored))
        elif _fingerprint(stored) not in (shown, sent):
            self._conflicts.append(bound)

    @cached_property
    def changed_data(self) -> list[str]:
        return [name for name in super().changed_data if name not in self._untouched]

    def full_clean(self) -> None:
        super().full_clean()
        for bound in self._conflicts:
            self.add_error(bound.name, f"Since you opened this page, it was changed to: {_in_words(bound)}")
        if loss := self._lost_with_fields():
            self.add_error(None, f"{loss} This page now shows what can be saved.")
        if self._conflicts:
            labels = ", ".join(f"“{bound.label}”" for bound in self._conflicts)
            self.add_error(
                None,
                f"{labels} also changed elsewhere. Save again to replace that with yours.",
            )

    def _lost_with_fields(self) -> str:
        """The page may have had fields that the row's form has no longer."""
        shown = (name.removeprefix(_SHOWN) for name in self.data if name.startswith(_SHOWN))
        gone = [name for name in shown if name not in self.fields]
        if gone and getattr(self.instance, "removed_at", None):
            return f"“{self.instance}” was removed after you opened it."
        if any(_fingerprint(self.data.getlist(name)) != self.data[_SHOWN + name] for name in gone):
            return "You edited a field that a change made elsewhere has taken away."
        return ""


def _stored(bound: forms.BoundField) -> Any:
    return bound.field.prepare_value(bound.initial)


def _as_posted(value: Any) -> list[str]:
    """What a browser sends for a control that shows `value`."""
    if isinstance(value, bool):
        return ["on"] if value else []
    if isinstance(value, list | tuple | QuerySet):
        return [str(each) for each in value]
    return [] if value is None else [str(value)]


def _fingerprint(value: Any) -> str:
    """Not the value itself, which would double a form that is already near the limit on a request's size."""
    texts = sorted(filter(None, (re.sub(r"\r\n?", "\n", text).strip() for text in _as_posted(value))))
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]


def _in_words(bound: forms.BoundField) -> str:
    labels = {str(value): str(label) for value, label in getattr(bound.field, "choices", ())}
    return ", ".join(labels.get(text, text) for text in _as_posted(_stored(bound))) or "nothing"
