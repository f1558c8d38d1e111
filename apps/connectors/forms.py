"""One form for each kind of connection. Credentials go in and never come out."""

import uuid
from copy import copy
from typing import Any

from django import forms

from apps.agents.models import Agent
from apps.connectors.actions import can_load, stored_credentials
from apps.connectors.capabilities import Capability, capabilities_of
from apps.connectors.models import EVERYONE, Connector, ConnectorKind, new_secret
from apps.connectors.platforms import KINDS_WITH_SCOPE, PLATFORMS, credentials_of, default_allowed_actors
from formation.admin.fields import LinesField, SecretField

_HELP = {
    "streaming_enabled": "Show answers as they are written. It applies from the next message.",
    "commands_enabled": "Accept the signed cancel route, behind your app's Stop button.",
    "progress_enabled": "Post the agent's notices while it works.",
}
_CAPABILITY_HELP = {
    Capability.HISTORY: "For a sidebar of each reader's own chats.",
    Capability.REWRITE: "The exchange that is replaced, and all later ones, are removed for good.",
    Capability.CONFIRM: "When this is off, tools that need the reader's confirmation are not offered here.",
    Capability.CLIENT_TOOLS: "The page is shown the arguments that the model writes for them.",
    Capability.SIGN_IN: "When this is off, tool sources that act as each person are not offered here.",
    Capability.POST: "For your backend only. It can then write as the user, the agent, staff or the app.",
    Capability.HANDOVER: "Staff can take a conversation over and reply from the inbox. "
    "The agent asks for them as its “Hand over when” says.",
}


def _switch_of(capability: Capability) -> str:
    """Each has a field of its own, so that a save changes only the ones that were clicked."""
    return f"can_{capability}"


def _is_taken(connector_id: uuid.UUID) -> bool:
    return Connector.objects.filter(pk=connector_id).exists()


class ActorsField(LinesField):
    """Refuses an id that could never match on that kind of connection."""

    def __init__(self, kind: str, *, wildcard: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._kind, self._wildcard = kind, wildcard

    def clean(self, value: Any) -> list[str]:
        actors = super().clean(value)
        # The API takes any text, and what it stored must not stand in the way of other edits.
        added = [actor for actor in actors if actor not in (self.initial or ())]
        if EVERYONE in added and not self._wildcard:
            raise forms.ValidationError(f"“{EVERYONE}” can never match here. List each person by their id.")
        if self._kind in PLATFORMS and (mistake := PLATFORMS[self._kind].actor_ids.mistake_in(added)):
            raise forms.ValidationError(mistake)
        return actors


class ConnectorForm(forms.ModelForm):
    kind_of_connection: str

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.also_changed: set[str] = set()
        kind = self.instance.kind = self.kind_of_connection
        for name in _HELP.keys() & self.fields.keys():
            self.fields[name].help_text = _HELP[name]
        if self.instance._state.adding:
            self.initial["allowed_actors"] = self.instance.allowed_actors = default_allowed_actors(kind)
            wanted = self._id_or_new(self.initial.get("new_id"))
            # After Back, the address holds the id of the connection that was just added.
            self.initial["new_id"] = self.instance.id if _is_taken(wanted) else wanted

    @property
    def planned(self) -> Connector:
        """The connection as it will be saved, for the set-up steps that come before that."""
        planned_id = self._id_or_new(self["new_id"].value())
        return Connector(id=planned_id, kind=self.kind_of_connection, agent=self._agent())

    def _id_or_new(self, given: Any) -> uuid.UUID:
        try:
            return uuid.UUID(str(given))
        except ValueError:
            return self.instance.id

    def _agent(self) -> Agent:
        try:
            return self.fields["agent"].clean(self["agent"].value())
        except forms.ValidationError:
            return Agent(name="Assistant")

    def clean_new_id(self) -> uuid.UUID:
        new_id = self.cleaned_data["new_id"] or self.instance.id
        if _is_taken(new_id):
            self.add_error(
                None,
                "This form was already saved, and its connection is in the list. "
                "Save again to add another, which has its own id and URL.",
            )
            self.data = copy(self.data)
            self.data["new_id"] = str(self.instance.id)  # type: ignore[index]
        else:
            self.instance.id = new_id
        return new_id

    def save(self, commit: bool = True) -> Connector:
        self._apply_capabilities()
        self._apply_credentials()
        return super().save(commit)

    def _apply_capabilities(self) -> None:
        switches = {_switch_of(each): each.value for each in capabilities_of(self.kind_of_connection)}
        if switches.keys() & self.changed_data:
            self.instance.capabilities = [
                value for name, value in switches.items() if self.cleaned_data[name]
            ]
            self.also_changed.add("capabilities")

    def _apply_credentials(self) -> None:
        names = [credential.name for credential in credentials_of(self.kind_of_connection)]
        given = {name: self.cleaned_data[name] for name in names if self.cleaned_data[name]}
        dropped = [name for name in names if self.cleaned_data.get(f"drop_{name}")]
        if given or dropped:
            if can_load(self.instance):
                kept = dict(self.instance.credentials)
            else:
                kept, self.instance.secret = {}, new_secret()
                self.also_changed.add("secret")
            for name in dropped:
                kept.pop(name, None)
            self.instance.credentials = {**kept, **given}
            self.also_changed.add("credentials")


def _credential_fields(kind: str, connector: Connector | None) -> dict[str, forms.Field]:
    stored = stored_credentials(connector) if connector else {}
    fields: dict[str, forms.Field] = {}
    for credential in credentials_of(kind):
        is_stored = credential.name in stored
        fields[credential.name] = SecretField(
            label=credential.label,
            help_text=credential.help_text,
            required=credential.required and not is_stored,
            stored=is_stored,
            max_length=2000,
        )
        if is_stored and not credential.required:
            fields[f"drop_{credential.name}"] = forms.BooleanField(
                label=f"Forget the {credential.label.lower()}",
                help_text=f"Stop using {credential.turns_on}.",
                required=False,
            )
    return fields


def _capability_fields(kind: str, connector: Connector | None) -> dict[str, forms.Field]:
    return {
        _switch_of(capability): forms.BooleanField(
            label=capability.label,
            help_text=_CAPABILITY_HELP.get(capability, ""),
            initial=connector is not None and capability in connector.capabilities,
            required=False,
        )
        for capability in capabilities_of(kind)
    }


def form_for(kind: str, connector: Connector | None) -> type[ConnectorForm]:
    fields = _credential_fields(kind, connector) | _capability_fields(kind, connector)
    if kind != ConnectorKind.GENERIC:
        fields["allowed_actors"] = ActorsField(
            kind,
            wildcard=True,
            initial=connector and connector.allowed_actors,
            label="Allowed people",
            help_text="User ids, one on each line, or * for everyone. Ignored messages list the ids of those refused.",
        )
    if connector is None:
        # Slack and Teams ask for the connection's URL before they issue the credentials that it needs.
        fields["new_id"] = forms.UUIDField(widget=forms.HiddenInput, required=False)
    return type("ConnectorForm", (ConnectorForm,), {"kind_of_connection": kind, **fields})


def fieldsets_for(kind: str, connector: Connector | None) -> list[Any]:
    capabilities = list(_capability_fields(kind, connector))
    basics = ["name"] if connector else [("agent", "name"), "new_id"]
    if kind == ConnectorKind.GENERIC:
        return [
            ("Settings", {"fields": [*basics, "webhook_url", "max_unfinished_per_actor"]}),
            (
                "Answers",
                {"fields": ["streaming_enabled", "stream_remarks", "stream_code", "commands_enabled"]},
            ),
            ("Readers may", {"fields": [*capabilities, "sign_in_return_url"]}),
        ]
    reach = ["progress_enabled", "streaming_scope"] if kind in KINDS_WITH_SCOPE else []
    credentials = list(_credential_fields(kind, connector))
    return [
        ("Settings", {"fields": [*basics, "allowed_actors", "max_unfinished_per_actor"]}),
        ("Credentials", {"fields": credentials, "description": "Stored encrypted, and never shown again."}),
        ("Answers", {"fields": ["streaming_enabled", "stream_remarks", "stream_code", *reach]}),
        ("Readers may", {"fields": capabilities}),
    ]
