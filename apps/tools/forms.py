from typing import Any

from django import forms

from apps.tools.models import ToolSource, validate_headers
from formation.admin.fields import LinesField

_PEOPLE = "people_"


class _HeadersWidget(forms.Textarea):
    def format_value(self, value: Any) -> None:
        """Headers hold credentials, so they are not sent back beside an error."""


class HeadersField(forms.CharField):
    widget = _HeadersWidget({"rows": 2, "class": "code", "spellcheck": "false", "autocomplete": "off"})

    def clean(self, value: Any) -> dict[str, str]:
        pairs = (line.partition(":") for line in super().clean(value).splitlines() if line.strip())
        headers = {name.strip(): text.strip() for name, _, text in pairs}
        validate_headers(headers)
        return headers


class ToolSourceForm(forms.ModelForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.also_changed: set[str] = set()

    def save(self, commit: bool = True) -> ToolSource:
        if self.cleaned_data.get("new_headers") or self.cleaned_data.get("drop_headers"):
            self.instance.headers = self.cleaned_data["new_headers"]
            self.also_changed.add("headers")
        for name in self.changed_data:
            if name.startswith(_PEOPLE):
                connector_id = name.removeprefix(_PEOPLE)
                self.instance.actors = [
                    *(actor for actor in self.instance.actors if actor["connector_id"] != connector_id),
                    *({"connector_id": connector_id, "actor_id": actor} for actor in self.cleaned_data[name]),
                ]
                self.also_changed.add("actors")
        return super().save(commit)


def people_fields(source: ToolSource | None) -> dict[str, LinesField]:
    """An actor's id means something only on one connection, so each connection has its own list."""
    if source is None:
        return {}
    return {
        f"{_PEOPLE}{connector.pk}": LinesField(
            label=f"Listed people on {connector}",
            help_text="Actor ids, one on each line.",
            initial=[
                actor["actor_id"] for actor in source.actors if actor["connector_id"] == str(connector.pk)
            ],
        )
        for connector in source.agent.connectors.live().order_by("created_at")
    }


def form_for(source: ToolSource | None) -> type[ToolSourceForm]:
    fields: dict[str, forms.Field] = {**people_fields(source)}
    if source is None or not source.removed_at:
        fields["new_headers"] = HeadersField(
            label="Headers",
            required=False,
            help_text="Name: value, one on each line. They replace any stored headers and are never shown again.",
        )
        fields["approval_required"] = LinesField(
            label="Tools that need approval",
            help_text="Tool names, one on each line. A run waits until an operator approves or denies the call.",
        )
        if source:
            fields["drop_headers"] = forms.BooleanField(label="Forget the stored headers", required=False)
    return type("ToolSourceForm", (ToolSourceForm,), dict(fields))
