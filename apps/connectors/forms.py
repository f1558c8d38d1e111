"""One form for each kind of connection. Credentials go in and never come out."""

import uuid
from typing import Any

from django import forms

from apps.agents.models import Agent
from apps.connectors.actions import can_load
from apps.connectors.models import (
    KINDS_WITH_SCOPE,
    OPTIONAL_CREDENTIALS,
    REQUIRED_CREDENTIALS,
    Connector,
    Kind,
    default_allowed_actors,
    new_secret,
)
from formation.admin.fields import LinesField, SecretField

_CREDENTIALS: dict[tuple[str, str], tuple[str, str]] = {
    (Kind.SLACK, "bot_token"): ("Bot token", "Under OAuth & Permissions. It starts with xoxb-."),
    (Kind.SLACK, "signing_secret"): ("Signing secret", "Under Basic Information."),
    (Kind.SLACK, "app_token"): ("App token", "Only for Socket Mode. It starts with xapp-."),
    (Kind.TELEGRAM, "bot_token"): ("Bot token", "BotFather sends it when you create the bot."),
    (Kind.TEAMS, "app_id"): ("App id", "The bot's Microsoft App ID."),
    (Kind.TEAMS, "app_password"): ("App password", "The value of a client secret, not its id."),
    (Kind.TEAMS, "tenant_id"): ("Tenant id", "The directory in which the app is registered."),
}
_HELP = {
    "streaming_enabled": "Show answers as they are written. It applies from the next message.",
    "commands_enabled": "Accept the signed cancel route, behind your app's Stop button.",
    "progress_enabled": "Post the agent's notices while it works.",
}


def _credential_names(kind: str) -> tuple[str, ...]:
    return (*REQUIRED_CREDENTIALS[kind], *OPTIONAL_CREDENTIALS.get(kind, ()))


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
            self.initial["new_id"] = self.instance.id

    @property
    def planned(self) -> Connector:
        """The connection as it will be saved, for the set-up steps that come before that."""
        try:
            planned_id = uuid.UUID(str(self["new_id"].value()))
        except ValueError:
            planned_id = self.instance.id
        return Connector(id=planned_id, kind=self.kind_of_connection, agent=self._agent())

    def _agent(self) -> Agent:
        try:
            return self.fields["agent"].clean(self["agent"].value())
        except forms.ValidationError:
            return Agent(name="Assistant")

    def clean_new_id(self) -> uuid.UUID:
        new_id = self.cleaned_data["new_id"] or self.instance.id
        if Connector.objects.filter(pk=new_id).exists():
            self.add_error(None, "This form was already saved. Find the connection in the list.")
        else:
            self.instance.id = new_id
        return new_id

    def save(self, commit: bool = True) -> Connector:
        names = _credential_names(self.kind_of_connection)
        given = {name: self.cleaned_data[name] for name in names if self.cleaned_data[name]}
        dropped = self.cleaned_data.get("drop_app_token")
        if given or dropped:
            if can_load(self.instance):
                kept = dict(self.instance.credentials)
            else:
                kept, self.instance.secret = {}, new_secret()
                self.also_changed.add("secret")
            if dropped:
                kept.pop("app_token", None)
            self.instance.credentials = {**kept, **given}
            self.also_changed.add("credentials")
        return super().save(commit)


def form_for(kind: str, connector: Connector | None) -> type[ConnectorForm]:
    stored = connector.credentials if connector and can_load(connector) else {}
    fields: dict[str, Any] = {}
    for name in _credential_names(kind):
        label, help_text = _CREDENTIALS[kind, name]
        required = name in REQUIRED_CREDENTIALS[kind] and name not in stored
        fields[name] = SecretField(
            label=label, help_text=help_text, required=required, stored=name in stored, max_length=2000
        )
    if "app_token" in stored:
        fields["drop_app_token"] = forms.BooleanField(
            label="Forget the app token", help_text="Use the Events API again.", required=False
        )
    if kind != Kind.GENERIC:
        fields["allowed_actors"] = LinesField(
            label="Allowed people",
            help_text="User ids, one on each line, or * for everyone. Ignored messages list the ids of those refused.",
        )
    if connector is None:
        # Slack and Teams ask for the connection's URL before they issue the credentials that it needs.
        fields["new_id"] = forms.UUIDField(widget=forms.HiddenInput, required=False)
    return type("ConnectorForm", (ConnectorForm,), {"kind_of_connection": kind, **fields})


def fieldsets_for(kind: str, connector: Connector | None) -> list[Any]:
    extra = form_for(kind, connector).declared_fields
    basics = ["name"] if connector else [("agent", "name"), "new_id"]
    if kind == Kind.GENERIC:
        return [
            ("Settings", {"fields": [*basics, "webhook_url"]}),
            ("Answers", {"fields": ["streaming_enabled", "commands_enabled"]}),
        ]
    reach = ["progress_enabled", "streaming_scope"] if kind in KINDS_WITH_SCOPE else []
    credentials = [name for name in extra if name not in ("allowed_actors", "new_id")]
    return [
        ("Settings", {"fields": [*basics, "allowed_actors"]}),
        ("Credentials", {"fields": credentials, "description": "Stored encrypted, and never shown again."}),
        ("Answers", {"fields": ["streaming_enabled", *reach]}),
    ]
