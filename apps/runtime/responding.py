"""A reader's response to an input, from an app or from a chat platform."""

from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction

from apps.connectors.capabilities import Capability, require
from apps.connectors.models import Connector
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.locking import is_disclosable, lock
from apps.conversations.models import Conversation, Input
from apps.runtime.reader_actions import OwnConversation
from apps.runtime.tools import inputs
from formation.errors import Refusal, invalid_request

# Any input can be denied besides.
_TAKES: dict[str, tuple[str, ...]] = {
    Input.Kind.CONFIRMATION: ("approved",),
    Input.Kind.CLIENT_TOOL: ("value", "error"),
}


def respond(
    *,
    connector_id: UUID,
    actor_id: str,
    input_id: str,
    response: dict[str, Any],
    conversation_key: str | None = None,
) -> Input:
    """`response` has one of `approved`, `value` and `error`. Raises `Refusal` unless it now stands."""
    granted = Connector.objects.get(pk=connector_id).capabilities
    scope = {"conversation__connector_id": connector_id, "run__question__actor_id": actor_id}
    if conversation_key is not None:
        scope["conversation__key"] = conversation_key
    try:
        with transaction.atomic():
            asked = Input.objects.filter(
                pk=input_id, answerer=Input.Answerer.READER, run__replaced=False, **scope
            )
            conversation = lock(asked.get().conversation_id)
            found = asked.get()
            require(inputs.CAPABILITIES[found.kind], granted)
            if not is_disclosable(conversation.pk):
                raise feed_unavailable()
            _check_shape(found, response)
            inputs.answer(found.run, asked, response)
            stands, found = asked.filter(response=response).exists(), asked.get()
    except (ValidationError, Input.DoesNotExist, Conversation.DoesNotExist):
        if not set(granted) & set(inputs.CAPABILITIES.values()):
            require(Capability.CONFIRM if "approved" in response else Capability.CLIENT_TOOLS, granted)
        # Only a conversation's own reader learns that it has no such input.
        with OwnConversation(
            connector_id=connector_id, key=conversation_key or "", actor_id=actor_id
        ).locked():
            raise Refusal(404, "not_found", "input_id: No input of this conversation has that id.") from None
    if not stands:
        raise Refusal(409, "already_decided", f"This input is already {found.status}.")
    return found


def _check_shape(asked: Input, response: dict[str, Any]) -> None:
    [field] = response
    if field not in _TAKES[asked.kind] and response != inputs.NO:
        takes = " or ".join(_TAKES[asked.kind])
        raise invalid_request(f"{field}: An input of the kind {asked.kind} is answered with {takes}.")
