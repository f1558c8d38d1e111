"""The signed operations with which an app gives and takes back an actor's credential for a tool source."""

import re
from datetime import datetime

from django.utils import timezone
from rest_framework import serializers

from apps.connectors.capabilities import Capability
from apps.connectors.signed.authentication import Installation
from apps.connectors.signed.operations import Fields, Operation, operation_field
from apps.runtime import signing_in
from apps.tools.credentials import Person, sign_out
from apps.tools.models import ToolSource
from formation.database import in_thread
from formation.errors import Refusal, invalid_request
from formation.fields import OPTIONAL, ExactSerializer, IdField, MomentField, TextField
from formation.plain_http import HttpCall

TOKEN_CHARACTERS = 16_000
_TOKEN = re.compile(r"\s*(?:bearer +)?([!-~]+)\s*", re.IGNORECASE)


class CredentialRequest(ExactSerializer):
    actor_id = IdField()
    source = TextField(max_length=200, help_text="The tool source's name.")  # type: ignore[assignment]


class PutCredentialRequest(CredentialRequest):
    operation = operation_field("put_credential")
    token = TextField(max_length=TOKEN_CHARACTERS, help_text="Sent to that source as a bearer token.")
    expires_at = MomentField(**OPTIONAL)

    def validate_token(self, token: str) -> str:
        if not (found := _TOKEN.fullmatch(token)):
            raise serializers.ValidationError("Must be one word in ASCII.")
        return found[1]

    def validate_expires_at(self, moment: datetime | None) -> datetime | None:
        if moment and moment <= timezone.now():
            raise serializers.ValidationError("Has passed.")
        return moment


@Operation(
    "/generic/credentials/put",
    PutCredentialRequest,
    capability=Capability.SIGN_IN,
    refusals={"not_found": 404},
)
async def put_credential(http: HttpCall, installation: Installation, fields: Fields) -> Fields:
    """Give an actor's token for a tool source. It replaces the one that they had, and answers a pending sign-in."""
    actor = Person(connector_id=installation.id, actor_id=fields["actor_id"])
    source = await in_thread(_source, installation, fields["source"])
    await in_thread(signing_in.put_token, actor, source, fields["token"], fields.get("expires_at"))
    return {}


class DeleteCredentialRequest(CredentialRequest):
    operation = operation_field("delete_credential")


@Operation(
    "/generic/credentials/delete",
    DeleteCredentialRequest,
    capability=Capability.SIGN_IN,
    refusals={"not_found": 404},
)
async def delete_credential(http: HttpCall, installation: Installation, fields: Fields) -> Fields:
    """Sign an actor out of a tool source. An OAuth token is also revoked, where its server allows that."""
    actor = Person(connector_id=installation.id, actor_id=fields["actor_id"])
    await sign_out(actor, await in_thread(_source, installation, fields["source"]))
    return {}


def _source(installation: Installation, name: str) -> ToolSource:
    sources = ToolSource.objects.live().filter(agent=installation.agent_id, auth=ToolSource.Auth.PER_ACTOR)
    match list(sources.filter(name=name).defer("listing")):
        case [source]:
            return source
        case []:
            raise Refusal(404, "not_found", "source: No tool source of that name has the auth per_actor.")
    raise invalid_request("source: Several tool sources have that name. An operator must rename one.")
