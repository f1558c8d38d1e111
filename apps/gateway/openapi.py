"""Adds the signed operations and the webhook to the OpenAPI schema, from their declarations."""

from http import HTTPStatus
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from rest_framework.views import APIView

from apps.connectors.signed.operations import Operation
from apps.gateway.generic import OPERATIONS
from apps.streaming.documents import Webhook
from formation.api.schema import Operations

_REF = "#/components/schemas/{model}"
_ON_EVERY_ROUTE = {
    "invalid_request": 400,
    "invalid_signature": 401,
    "stale_timestamp": 401,
    "agent_disabled": 403,
    "too_large": 413,
    "unavailable": 503,
}
_WEBHOOK = {
    "summary": "Something happened in a conversation",
    "description": "Posted to a generic connection's `webhook_url`, at least once. It carries `X-Mesh-Install`, "
    "`X-Mesh-Timestamp` and `X-Mesh-Signature`, made as for a request but over "
    "`v1:out:<timestamp>:<exact body bytes>`.",
    "tags": ["Webhooks"],
    "responses": {"2XX": {"description": "Received. Any other answer is retried for 24 hours."}},
}


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        """An enum stays in its field, as in the operator routes."""
        if schema["type"] == "enum":
            return {"enum": [member.value for member in schema["members"]], "type": "string"}
        return super().generate_inner(schema)


def add_signed_operations(result: dict[str, Any], generator: Any, **_: Any) -> dict[str, Any]:
    sent = {"webhook": Webhook} | {path: each.response for path, each in OPERATIONS.items()}
    schemas, shared = TypeAdapter.json_schemas(
        [(key, "validation", TypeAdapter(shape)) for key, shape in sent.items()],
        ref_template=_REF,
        schema_generator=_Plain,
    )
    inspector = Operations()
    inspector.view, inspector.registry = APIView(request=None), generator.registry
    for path, operation in OPERATIONS.items():
        request = inspector.resolve_serializer(operation.request, "request").ref
        result["paths"][path] = {"post": _described(operation, request, schemas[path, "validation"])}
    result["webhooks"] = {"delivery": {"post": _WEBHOOK | _taking(schemas["webhook", "validation"])}}
    components = generator.registry.build({})["schemas"]
    if clashes := components.keys() & shared["$defs"]:
        raise ValueError(f"A serializer and a document share a name: {', '.join(clashes)}.")
    result["components"]["schemas"] = dict(sorted((components | shared["$defs"]).items()))
    return result


def _described(operation: Operation, request: Any, response: Any) -> dict[str, Any]:
    summary, _, description = (operation.handler.__doc__ or "").partition(".")
    needs = f"Needs `{operation.capability}`. " if operation.capability else ""
    answer = _response(HTTPStatus(operation.status).phrase, response, operation.media_type)
    described = {
        "operationId": operation.handler.__name__,
        "summary": summary,
        "description": " ".join(f"{needs}{description}".split()),
        "parameters": [
            {"in": "header", "name": name, "schema": {"type": "string"}, "description": meaning}
            for name, meaning in operation.headers.items()
        ],
        "tags": ["Signed routes"],
        **_taking(request),
        "security": [{"install": [], "timestamp": [], "signature": []}],
        "responses": {str(operation.status): answer, **_refusals(operation)},
    }
    return {key: value for key, value in described.items() if value}


def _refusals(operation: Operation) -> dict[str, Any]:
    statuses = _ON_EVERY_ROUTE | ({"capability_disabled": 403} if operation.capability else {})
    statuses |= operation.refusals
    return {
        str(status): _response(
            " or ".join(f"`{code}`" for code in statuses if statuses[code] == status)
            + (", with `Retry-After`." if status in (429, 503) else ""),
            {"$ref": _REF.format(model="Refusal")},
        )
        for status in sorted(set(statuses.values()))
    }


def _taking(schema: Any) -> dict[str, Any]:
    return {"requestBody": {"content": {"application/json": {"schema": schema}}, "required": True}}


def _response(description: str, schema: Any, media_type: str = "application/json") -> dict[str, Any]:
    return {"content": {media_type: {"schema": schema}}, "description": description}
