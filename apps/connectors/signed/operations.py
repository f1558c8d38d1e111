"""Declaring a signed operation. Routing, the OpenAPI schema and the playground follow from the declaration."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from pydantic import ConfigDict, with_config
from rest_framework import serializers
from typing_extensions import TypedDict

from apps.connectors.capabilities import Capability
from apps.connectors.signed.authentication import Installation
from formation.fields import ExactSerializer, IdField
from formation.plain_http import HttpCall

EVENT_STREAM = "text/event-stream"

Fields = dict[str, Any]
Handler = Callable[[HttpCall, Installation, Fields], Awaitable[Mapping[str, Any] | None]]
"""Returns the document to answer with, or None if it has written the response itself."""


@with_config(ConfigDict(use_attribute_docstrings=True))
class Document(TypedDict):
    """JSON that Formation sends. The docstrings of a subclass and of its keys go into the schema."""


def operation_field(name: str) -> serializers.ChoiceField:
    """The body names its operation, so that a signature for one route is worthless on another."""
    message = f'Must be "{name}" on this route.'
    return serializers.ChoiceField([name], error_messages={"invalid_choice": message, "required": message})


class ConversationRequest(ExactSerializer):
    conversation_key = IdField()
    actor_id = IdField(help_text="Taken from the app's own login, never from its client.")


@dataclass
class Operation:
    """Decorates its handler, whose name is its id in the schema. The docstring's first sentence is its summary."""

    path: str
    request: type[ExactSerializer]
    response: Any = dict[str, Any]
    _: KW_ONLY
    status: int = 200
    media_type: str = "application/json"
    capability: Capability | None = None
    takes_large_body: bool = False
    """Only from a connection that has the capability."""
    refusals: Mapping[str, int] = field(default_factory=dict)
    """The status of each code that the handler itself may raise."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """What each optional request header means."""
    in_browser: str | None = None
    """The browser client's name for it, if a page may ask for it."""
    handler: Handler = field(init=False)

    def __call__(self, handler: Handler) -> "Operation":
        self.handler = handler
        return self

    @cached_property
    def fields(self) -> Mapping[str, Any]:
        return self.request().fields

    @property
    def name(self) -> str | None:
        """What a body gives as its `operation`. A message gives none."""
        return next(iter(self.fields["operation"].choices)) if "operation" in self.fields else None
