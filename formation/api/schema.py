"""What drf-spectacular cannot see in the operator routes: their refusals, filters and strictness."""

import re
from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiResponse
from rest_framework import serializers

from formation.api.serializers import Strict
from formation.fields import ExactSerializer, IdField

_VERBS = {
    "list": "list",
    "create": "create",
    "retrieve": "get",
    "partial_update": "edit",
    "destroy": "delete",
}
_REFUSALS = {
    400: ("InvalidRequest", "`invalid_request`"),
    401: ("Unauthenticated", "`unauthenticated`"),
    403: (
        "Forbidden",
        "`capability_disabled`, or `forbidden`: not for this user, or a login sent no CSRF token.",
    ),
    404: ("NotFound", "`not_found`: also for another operator's agent."),
    409: (
        "Conflict",
        "`in_use`, `already_decided`, `message_conflict`, `conversation_unavailable` or `conflict`",
    ),
    413: ("TooLarge", "`too_large`: the body is over 1 MiB."),
    503: ("Unavailable", "`unavailable`: Postgres is unreachable, read-only or full."),
}


class ErrorSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField(help_text="Names the field or the remedy.")


class RefusalSerializer(serializers.Serializer):
    error = ErrorSerializer()


class Operations(AutoSchema):
    view: Any

    def _noun(self) -> str:
        """From the view's name: `tool sources` for a list, and otherwise `tool source`."""
        plural = re.sub(r"\B(?=[A-Z])", " ", type(self.view).__name__).lower()
        return plural if self.view.action == "list" else plural.removesuffix("s")

    def get_operation_id(self) -> str:
        return f"{_VERBS.get(self.view.action, self.view.action)} {self._noun()}".replace(" ", "_")

    def get_summary(self) -> str:
        return self.get_operation_id().replace("_", " ").capitalize()

    def get_description(self) -> str:  # type: ignore[override]
        handler = getattr(self.view, getattr(self.view, "action", ""), None)
        return (handler and handler.__doc__) or ""

    def get_tags(self) -> list[str]:
        return [self._noun().removesuffix("s").capitalize() + "s"]

    def get_auth(self) -> list[Any]:
        return [{"token": []}]

    def get_override_parameters(self) -> list[Any]:
        return [self.view.query_serializer_class] if getattr(self.view, "action", "") == "list" else []

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        responses = super()._get_response_bodies(direction)
        applies = {
            400: self.view.action not in ("retrieve", "destroy"),
            404: "{" in self.path,
            409: self.method != "GET",
            413: self.method != "GET",
        }
        for status, (name, description) in _REFUSALS.items():
            if applies.get(status, True):
                body = self._get_response_for_code(
                    OpenApiResponse(RefusalSerializer, description), str(status)
                )
                component = ResolvedComponent(name, "responses", body, object=name)
                self.registry.register_on_missing(component)
                responses[str(status)] = component.ref
        return responses

    def get_serializer_name(self, serializer: Any, direction: Any) -> str:
        # A request's component gets this suffix anyway.
        return (
            super()
            .get_serializer_name(serializer, direction)
            .removesuffix("Serializer")
            .removesuffix("Request")
        )

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)
        if not type(serializer).__doc__:
            schema.pop("description", None)
        for field in schema["properties"].values():
            # Its choices overlap: "the pattern, or blank" and "any JSON, or null".
            if "oneOf" in field:
                field["anyOf"] = field.pop("oneOf")
        if direction == "request" and isinstance(serializer, Strict | ExactSerializer):
            schema["additionalProperties"] = False
        elif isinstance(serializer, serializers.ModelSerializer):
            # A field that a request may leave out is still in every response.
            schema["required"] = sorted(schema["properties"])
        return schema

    def _map_serializer_field(self, field: Any, direction: Any, bypass_extensions: bool = False) -> Any:
        schema = super()._map_serializer_field(field, direction, bypass_extensions)
        if schema:
            schema.pop("x-spec-enum-id", None)
        if isinstance(field, IdField) and direction == "request":
            schema["type"] = ["string", "integer", *["null"] * field.allow_null]
        return schema


@cache
def _document() -> Any:
    return SchemaGenerator().get_schema(public=True)


class OnceGenerator(SchemaGenerator):
    """Anyone may ask for the schema, and it is the same for all of them."""

    def get_schema(self, request: Any = None, public: bool = False) -> Any:
        return _document()


def token_first(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """The Authorize dialog keeps this order, and the token is the only scheme that a person can type in."""
    schemes = result["components"]["securitySchemes"]
    result["components"]["securitySchemes"] = {"token": schemes["token"], **schemes}
    return result
