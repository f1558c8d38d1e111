"""A provider's own field for a reply that must meet a schema. It only helps: every reply is validated anyway."""

from dataclasses import dataclass
from typing import Any

from apps.inference.decoder import Json
from apps.inference.failures import ErrorResponse
from apps.inference.formats.optional_field import OptionalField
from apps.inference.types import Endpoint, Prompt

# What every provider can enforce. Each refuses some of the other keywords.
_STRICT_KEYWORDS = frozenset(
    {
        "type",
        "title",
        "description",
        "enum",
        "anyOf",
        "items",
        "properties",
        "required",
        "additionalProperties",
    }
)
_STRICT_DEPTH = 5


@dataclass(frozen=True)
class ReplyFormat(OptionalField):
    refused_as: str = "schema|grammar|response_format|structured output"
    inner_name: str = ""
    """Its name inside a field that also holds other settings, which an operator may give."""

    def schema_for(self, endpoint: Endpoint, prompt: Prompt) -> Json | None:
        """None where it could do harm. A model that is held to a schema may be unable to call a tool."""
        schema = prompt.reply_schema
        if not schema or (prompt.tools and not prompt.answering) or endpoint.starts_in_reasoning:
            return None
        if self.is_refused_by(endpoint) or self._is_the_operators(endpoint):
            return None
        # Providers want an object, and some let the model write only the properties that it lists.
        properties = schema.get("properties", {})
        lists_all = properties and all(name in properties for name in schema.get("required", []))
        return schema if schema.get("type") == "object" and lists_all else None

    def field(self, endpoint: Endpoint, value: Json) -> Json:
        if self.inner_name:
            value = endpoint.parameters.get(self.name, {}) | {self.inner_name: value}
        return {self.name: value}

    def explains(self, error: ErrorResponse, endpoint: Endpoint, body: Json) -> bool:
        """Few servers name the field that they refuse, and to blame this one wrongly costs little."""
        if self.name not in body or self._is_the_operators(endpoint):
            return False
        if self.inner_name and self.inner_name not in body[self.name]:
            return False
        return error.is_unexplained_refusal or (error.reason == "unavailable" and self._is_named_in(error))

    def _is_the_operators(self, endpoint: Endpoint) -> bool:
        if self.name not in endpoint.parameters:
            return False
        given = endpoint.parameters[self.name]
        return not (self.inner_name and isinstance(given, dict)) or self.inner_name in given


def is_strict(schema: Any, depth: int = 0) -> bool:
    """Whether providers can enforce it: each object requires all its properties, and allows no others."""
    if depth > _STRICT_DEPTH or not (isinstance(schema, dict) and schema.keys() <= _STRICT_KEYWORDS):
        return False
    kinds, properties = schema.get("type", ""), schema.get("properties", {})
    inner = [*properties.values(), *schema.get("anyOf", [])]
    if "array" in kinds:
        inner.append(schema.get("items"))
    is_closed = schema.get("additionalProperties") is False and {*schema.get("required", [])} == {*properties}
    if "object" in kinds and not (properties and is_closed):
        return False
    is_one_kind = bool(kinds) != ("anyOf" in schema)
    return is_one_kind and all(is_strict(each, depth + 1) for each in inner)


def named(schema: Json) -> Json:
    """As OpenAI's two APIs describe a schema."""
    return {"name": "reply", "schema": schema, "strict": is_strict(schema)}
