from typing import Any

from rest_framework import serializers

from apps.agents.api.serializers import OwningAgent, refuse_taken_name
from apps.connectors.capabilities import Capability, capabilities_of
from apps.connectors.models import Connector, ConnectorKind, Scope
from apps.connectors.platforms import KINDS_WITH_SCOPE, PLATFORMS, credentials_of, default_allowed_actors
from formation.api.serializers import Strict, StrictModel, validate_credential
from formation.encryption import MissingKey
from formation.limits import ID_CHARACTERS

_KINDS_BY_SETTING = {
    "webhook_url": (ConnectorKind.GENERIC,),
    "sign_in_return_url": (ConnectorKind.GENERIC,),
    "commands_enabled": (ConnectorKind.GENERIC,),
    "progress_enabled": KINDS_WITH_SCOPE,
    "streaming_scope": KINDS_WITH_SCOPE,
    "allowed_actors": tuple(PLATFORMS),
}


def applies_to(kind: str, setting: str) -> bool:
    return kind in _KINDS_BY_SETTING.get(setting, (kind,))


_CREDENTIALS = {one.name: one for platform in PLATFORMS.values() for one in platform.credentials}


def _credential_field(name: str) -> serializers.CharField:
    users = " and ".join(
        platform.name
        for platform in PLATFORMS.values()
        if any(one.name == name for one in platform.credentials)
    )
    turns_on = _CREDENTIALS[name].turns_on
    return serializers.CharField(
        write_only=True,
        required=False,
        allow_blank=bool(turns_on),
        max_length=1000,
        validators=[validate_credential],
        help_text=f"Turns on {users}'s {turns_on}. An empty one turns it off."
        if turns_on
        else f"Required for {users}.",
    )


def _not_for(kind: str, field: str) -> serializers.ValidationError:
    return serializers.ValidationError({field: f"This does not apply to a {kind} connection."})


class ConnectorSerializer(StrictModel):
    agent = serializers.HiddenField(default=OwningAgent())
    allowed_actors = serializers.ListField(
        child=serializers.CharField(max_length=ID_CHARACTERS),
        required=False,
        help_text='User ids, or `["*"]`. Telegram defaults to nobody, Slack and Teams to everyone.',
    )
    capabilities = serializers.ListField(
        child=serializers.ChoiceField(Capability.choices),
        required=False,
        help_text="What readers may do. Chat platforms take only `confirm`, `attachments`, `handover` and `sign_in`.",
    )

    class Meta:
        model = Connector
        fields = [
            *("id", "agent", "kind", "name", "streaming_enabled", "stream_remarks", "stream_code"),
            *("progress_enabled", "streaming_scope", "commands_enabled", "capabilities", "webhook_url"),
            *("allowed_actors", "max_unfinished_per_actor", "sign_in_return_url", "created_at"),
        ]
        extra_kwargs = {"kind": {"required": True}}

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {name: _credential_field(name) for name in _CREDENTIALS}

    def validate_name(self, name: str) -> str:
        return refuse_taken_name(self, name)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        saved = self.instance or Connector(kind=attrs["kind"])
        if attrs.get("kind", saved.kind) != saved.kind:
            raise serializers.ValidationError({"kind": "It cannot change. Add another connection."})
        for setting, kinds in _KINDS_BY_SETTING.items():
            if setting in attrs and saved.kind not in kinds and attrs[setting] != getattr(saved, setting):
                raise _not_for(saved.kind, setting)
        if "capabilities" in attrs:
            attrs["capabilities"] = list(dict.fromkeys(attrs["capabilities"]))
            if foreign := [name for name in attrs["capabilities"] if name not in capabilities_of(saved.kind)]:
                message = f'"{foreign[0]}" does not apply to a {saved.kind} connection.'
                raise serializers.ValidationError({"capabilities": message})
        given = {name: attrs.pop(name) for name in _CREDENTIALS if name in attrs}
        if given or not self.instance:
            attrs["credentials"] = _merged_credentials(saved, given)
        if not self.instance:
            attrs.setdefault("allowed_actors", default_allowed_actors(saved.kind))
        return attrs


def _merged_credentials(connector: Connector, given: dict[str, str]) -> dict[str, str]:
    known = {credential.name: credential for credential in credentials_of(connector.kind)}
    for name in given:
        if name not in known:
            raise _not_for(connector.kind, name)
    try:
        merged, remedy = connector.credentials | given, f"A {connector.kind} connection needs this."
    except MissingKey:
        merged, remedy = given, "Send this too: no key in FORMATION_ENCRYPTION_KEYS decrypts the saved one."
    if missing := [name for name in known if known[name].required and name not in merged]:
        raise serializers.ValidationError(dict.fromkeys(missing, remedy))
    return {name: value for name, value in merged.items() if value}


class StreamingSerializer(StrictModel):
    """Send at least one field. The others keep their values."""

    instance: Connector

    enabled = serializers.BooleanField(source="streaming_enabled", required=False)
    progress_enabled = serializers.BooleanField(required=False, help_text="Slack and Teams only.")
    scope = serializers.ChoiceField(
        Scope.choices, source="streaming_scope", required=False, help_text="Slack and Teams only."
    )

    class Meta:
        model = Connector
        fields = ["enabled", "progress_enabled", "scope"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs:
            raise serializers.ValidationError({"enabled": "This field is required."})
        for option in ("progress_enabled", "scope"):
            if option in self.initial_data and self.instance.kind not in KINDS_WITH_SCOPE:
                raise _not_for(self.instance.kind, option)
        return attrs


class RotationSerializer(Strict):
    secret = serializers.CharField(
        required=False,
        validators=[validate_credential],
        help_text="32 to 256 characters. Leave it out to have one made.",
    )


class ConnectorResultSerializer(serializers.Serializer):
    connector = ConnectorSerializer()


class SecretResultSerializer(ConnectorResultSerializer):
    secret = serializers.CharField(
        allow_null=True, help_text="Shown only now. Null for Slack and Teams, which issue their own."
    )


class StreamingResultSerializer(ConnectorResultSerializer):
    status = serializers.ChoiceField(
        ["active", "saved_restart_required"],
        help_text="`saved_restart_required`: saved, but this process lacks the key to its credentials.",
    )
