from typing import cast

from django import forms

from apps.connectors.forms import ActorsField
from apps.tools.checklist import Checklist, ChecklistField
from apps.tools.models import ToolSource
from formation.admin.credentials import CredentialsForm, is_stored
from formation.admin.display import url_of
from formation.admin.fields import HeadersField, SecretField

_PEOPLE = "people_"


class ToolSourceForm(CredentialsForm):
    url_field = "url"
    credentials = {"headers": "headers", "oauth_client_secret": "OAuth client secret"}

    def save(self, commit: bool = True) -> ToolSource:
        if "tools" in self.fields:
            self._apply_checklist()
        elif "offer_all" in self.fields and not self.cleaned_data["offer_all"]:
            self.instance.allowed_tools = []
        for name in self.changed_data:
            if name.startswith(_PEOPLE):
                connector_id = name.removeprefix(_PEOPLE)
                self.instance.actors = [
                    *(actor for actor in self.instance.actors if actor["connector_id"] != connector_id),
                    *({"connector_id": connector_id, "actor_id": actor} for actor in self.cleaned_data[name]),
                ]
                self.also_changed.add("actors")
        return super().save(commit)

    def _apply_checklist(self) -> None:
        changes = self.cleaned_data["tools"]
        lists = cast(ChecklistField, self.fields["tools"]).checklist.lists_after(changes, self.data)
        # A new name for the source would undo what is stored under the old one, such as shop_refund.
        columns = set(lists) if "name" in self.changed_data else {change.column for change in changes}
        if "offer_all" in self.changed_data:
            columns.add("allowed_tools")
        withdrawn = any(change.column == "allowed_tools" and not change.checked for change in changes)
        for column in columns:
            offers_all = column == "allowed_tools" and self.cleaned_data["offer_all"] and not withdrawn
            setattr(self.instance, column, None if offers_all else lists[column])
        self.also_changed |= columns


def people_fields(source: ToolSource | None) -> dict[str, ActorsField]:
    """An actor's id means something only on one connection, so each connection has its own list."""
    if source is None:
        return {}
    return {
        f"{_PEOPLE}{connector.pk}": ActorsField(
            connector.kind,
            label=f"Listed people on {connector}",
            help_text="Actor ids, one on each line.",
            initial=[
                actor["actor_id"] for actor in source.actors if actor["connector_id"] == str(connector.pk)
            ],
        )
        for connector in source.agent.connectors.live().order_by("created_at")
    }


def header_fields(source: ToolSource | None) -> dict[str, forms.Field]:
    stored = is_stored(source, "headers")
    state = "Headers are stored, and any that you enter replace them all." if stored else "None are stored."
    new_headers = HeadersField(
        label="Headers",
        required=False,
        help_text=f"{state if source else ''} Name: value, one on each line. They are never shown again.",
    )
    if not stored:
        return {"new_headers": new_headers}
    return {
        "new_headers": new_headers,
        "drop_headers": forms.BooleanField(label="Forget the stored headers", required=False),
    }


def secret_fields(source: ToolSource | None) -> dict[str, forms.Field]:
    stored = is_stored(source, "oauth_client_secret")
    new = SecretField(label="OAuth client secret", required=False, stored=stored, max_length=1000)
    drop = forms.BooleanField(label="Forget the stored secret", required=False)
    return {"new_oauth_client_secret": new, **({"drop_oauth_client_secret": drop} if stored else {})}


def tool_fields(source: ToolSource | None) -> dict[str, forms.Field]:
    offer_all = forms.BooleanField(
        label="Offer every tool",
        required=False,
        initial=source is None or source.allowed_tools is None,
        help_text="Also those that the server adds later.",
    )
    if source is None:
        return {"offer_all": offer_all}
    tools = ChecklistField(
        Checklist(source),
        fresh_url=url_of(source, "tools"),
        label="Tool by tool",
        help_text="A call waits until the person who asked confirms it, or an operator approves it. "
        "Confirming shows the tool’s name and arguments to everyone in the conversation. "
        "Such a tool is offered only on connections that have “Confirm tool calls” on.",
    )
    return {"offer_all": offer_all, "tools": tools}


def form_for(source: ToolSource | None) -> type[ToolSourceForm]:
    fields: dict[str, forms.Field] = {**people_fields(source)}
    if source is None or not source.removed_at:
        fields |= header_fields(source) | secret_fields(source) | tool_fields(source)
    return type("ToolSourceForm", (ToolSourceForm,), dict(fields))
