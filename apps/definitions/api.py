from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.views import UnderAgent
from apps.agents.models import Agent
from apps.definitions.applying import apply
from apps.definitions.documents import state_at
from apps.definitions.errors import InvalidDefinition, invalid
from apps.definitions.json_text import read_json
from apps.definitions.models import Revision
from apps.definitions.restoring import restore
from apps.definitions.secrets import export
from apps.definitions.writing import Author
from formation.api.views import Readable
from formation.errors import invalid_request
from formation.fields import ExactSerializer

_ENTRIES = {"type": "array", "items": {"type": "object", "additionalProperties": {}}}
DOCUMENT = {
    "type": "object",
    "description": "An agent's fields, with those of its tool sources and connections, as their own routes take "
    "them. A generic connection also takes `secret`. A secret reads as `${VARIABLE}`, which keeps the stored one.",
    "properties": {"slug": {"type": "string"}, "tool_sources": _ENTRIES, "connections": _ENTRIES},
    "additionalProperties": {},
}


class DryRunQuery(ExactSerializer):
    dry_run = serializers.BooleanField(default=False, help_text="Say what would change, and change nothing.")


class ChangeSerializer(serializers.Serializer):
    path = serializers.CharField(help_text="Such as `tool_sources.shop.url`. Empty for a new agent.")
    action = serializers.ChoiceField(["added", "changed", "removed"])
    before = serializers.JSONField(allow_null=True, help_text="For a secret, whether one is stored.")
    after = serializers.JSONField(allow_null=True)
    warning = serializers.CharField(help_text="Not empty if it removes a guard, or widens what readers get.")


class AppliedSerializer(serializers.Serializer):
    changes = ChangeSerializer(many=True)
    notes = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="What could not be checked or done, if anything.",
    )

    def to_representation(self, instance: Any) -> Any:
        return {
            name: value
            for name, value in super().to_representation(instance).items()
            if value or name != "notes"
        }


class RestoredSerializer(AppliedSerializer):
    revision = serializers.IntegerField(allow_null=True, help_text="The latest one now. Null in a dry run.")


class RevisionSerializer(serializers.ModelSerializer):
    author = serializers.SerializerMethodField(
        help_text="A username, or `apply_agent`. Null for an upgrade, or a change made in the database."
    )
    definition = serializers.SerializerMethodField()

    class Meta:
        model = Revision
        fields = read_only_fields = ["number", "created_at", "author", "definition"]

    def get_author(self, revision: Revision) -> str | None:
        return revision.author or None

    @extend_schema_field(DOCUMENT)
    def get_definition(self, revision: Revision) -> dict[str, Any]:
        return {"slug": self.context["view"].agent.slug, **state_at(revision).as_document()}


def _is_dry_run(request: Request) -> bool:
    return DryRunQuery().run_validation(request.query_params.dict())["dry_run"]


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except InvalidDefinition as error:
        raise invalid_request(str(error)) from None


class Definitions(Readable):
    @extend_schema(summary="Get an agent as one document", responses={200: DOCUMENT})
    def retrieve(self, request: Request, *args: Any, **path: Any) -> Response:
        return Response(export(get_object_or_404(Agent.objects.operated_by(request.user), slug=path["slug"])))

    @extend_schema(
        summary="Create or update an agent from one document",
        parameters=[DryRunQuery],
        request={"application/json": DOCUMENT},
        responses=AppliedSerializer,
    )
    def apply(self, request: Request, slug: str) -> Response:
        """In one transaction. A field that is left out keeps its value, and a source that is left out is disabled."""
        if Agent.objects.filter(slug=slug).exclude(pk__in=Agent.objects.operated_by(request.user)).exists():
            raise Http404
        with _refusing():
            document = {"slug": slug} | read_json(request.body)
            if str(document["slug"]).strip() != slug:
                raise invalid(("slug",), "It is not the one in the path. Make them agree, or leave it out.")
            outcome = apply(document, Author(user=request.user), dry_run=_is_dry_run(request))
        return Response(AppliedSerializer(outcome).data)


class Revisions(UnderAgent):
    queryset = Revision.objects.all()
    serializer_class = RevisionSerializer
    lookup_field = "number"
    ordering = ("-number",)

    @extend_schema(
        summary="Restore a revision", parameters=[DryRunQuery], request=None, responses=RestoredSerializer
    )
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, **path: str) -> Response:
        """It makes a new revision, and never widens `disclosure`. A dry run shows which guards it would remove."""
        revision = self.get_object()
        # In the body, `dry_run` would otherwise be ignored.
        if request.body.strip() not in (b"", b"{}"):
            raise invalid_request("This takes no body. For a dry run, add ?dry_run=true to the address.")
        with _refusing():
            outcome = restore(revision, request.user, dry_run=_is_dry_run(request))
        return Response(RestoredSerializer(outcome).data)
