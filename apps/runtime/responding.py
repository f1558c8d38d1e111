"""A reader's response to an input, from an app or from a chat platform."""

from typing import Any
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import QuerySet

from apps.connectors.capabilities import Capability, require
from apps.connectors.models import Connector
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.locking import is_disclosable, locked
from apps.conversations.models import Input
from apps.runtime import signing_in
from apps.runtime.reader_actions import OwnConversation
from apps.runtime.tools import inputs
from apps.tools import credentials
from apps.tools.credentials import Person
from formation.errors import Refusal, invalid_request

# Any input can be denied besides.
_TAKES: dict[str, tuple[str, ...]] = {
    Input.Kind.CONFIRMATION: ("approved",),
    Input.Kind.CLIENT_TOOL: ("value", "error"),
    Input.Kind.SIGN_IN: ("value",),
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
    actor, value = Person(connector_id=connector_id, actor_id=actor_id), response.get("value")
    code = (isinstance(value, str) and credentials.code_in(value)) or ""
    if code:
        credentials.void_if_anothers(actor, code)
    granted = Connector.objects.get(pk=connector_id).capabilities
    scope = {"conversation__connector_id": connector_id, "run__question__actor_id": actor_id}
    if conversation_key is not None:
        scope["conversation__key"] = conversation_key
    try:
        asked = Input.objects.filter(
            pk=input_id, answerer=Input.Answerer.READER, run__replaced=False, **scope
        )
        found = asked.get()
        require(inputs.CAPABILITIES[found.kind], granted)
        _check_shape(found, response)
        if found.kind == Input.Kind.SIGN_IN and response != inputs.NO:
            stands = _sign_in(actor, code, asked, before=found)
        else:
            with locked(found.conversation_id):
                _check_disclosure(found)
                inputs.answer(found.run, asked, response)
                stands = asked.filter(response=response).exists()
        found = asked.get()
    except (ValidationError, ObjectDoesNotExist):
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


def _sign_in(actor: Person, code: str, asked: QuerySet[Input], *, before: Input) -> bool:
    _check_disclosure(before)
    if signing_in.bring_code(actor, code, asked):
        return True
    if asked.filter(status=Input.Status.ANSWERED).exists():
        return credentials.was_redeemed(actor, code).filter(source=signing_in.source_of(before)).exists()
    if before.status == Input.Status.PENDING:
        raise invalid_request(
            "value: That sign-in code is wrong, used or expired. Open the link again for another."
        )
    return False


def _check_disclosure(asked: Input) -> None:
    if not is_disclosable(asked.conversation_id):
        raise feed_unavailable()


def _check_shape(asked: Input, response: dict[str, Any]) -> None:
    [field] = response
    if field not in _TAKES[asked.kind] and response != inputs.NO:
        takes = " or ".join(_TAKES[asked.kind])
        raise invalid_request(f"{field}: An input of the kind {asked.kind} is answered with {takes}.")
