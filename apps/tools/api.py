from typing import Any

from rest_framework import serializers

from apps.agents.api.serializers import OwningAgent, refuse_taken_name
from apps.agents.api.views import UnderAgent
from apps.tools.actions import remove_source
from apps.tools.models import ToolSource
from formation.api.serializers import Strict, WithCredentials, validate_credential
from formation.api.views import Editable
from formation.limits import ID_CHARACTERS
from formation.outbound import validate_headers


class ListedActorSerializer(Strict):
    connector_id = serializers.UUIDField()
    actor_id = serializers.CharField(max_length=ID_CHARACTERS, trim_whitespace=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # A PATCH makes fields optional all the way down.
        if missing := self.fields.keys() - attrs.keys():
            raise serializers.ValidationError(dict.fromkeys(missing, "This field is required."))
        return {name: str(value) for name, value in attrs.items()}


class ToolSourceSerializer(WithCredentials):
    url_field = "url"

    agent = serializers.HiddenField(default=OwningAgent())
    headers = serializers.DictField(
        child=serializers.CharField(),
        write_only=True,
        required=False,
        validators=[validate_headers],
        help_text="Sent with every request to the server. A PATCH replaces them all.",
    )
    oauth_client_secret = serializers.CharField(
        write_only=True, required=False, allow_blank=True, max_length=1000, validators=[validate_credential]
    )
    actors = serializers.ListField(
        child=ListedActorSerializer(), required=False, help_text="Whom a `listed` source is disclosable to."
    )
    allowed_tools = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        allow_null=True,
        help_text="Tools to offer. Null, the default, offers all.",
    )
    confirmation_required = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Tools that wait for the person who asked."
    )
    approval_required = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Tools that wait for an operator."
    )

    class Meta:
        model = ToolSource
        fields = [
            *("id", "agent", "name", "url", "headers", "enabled", "disclosure", "actors", "public_parts"),
            *("allowed_tools", "confirmation_required", "approval_required", "created_at"),
            *("auth", "oauth_client_id", "oauth_client_secret", "sign_in_problem"),
        ]

    def validate_name(self, name: str) -> str:
        return refuse_taken_name(self, name)


class ToolSources(UnderAgent, Editable):
    queryset = ToolSource.objects.live().defer("listing", "listed_at", "last_listing")
    serializer_class = ToolSourceSerializer

    def remove(self, instance: ToolSource) -> None:
        remove_source(instance)
