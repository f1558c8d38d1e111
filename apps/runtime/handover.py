"""People taking a conversation over, answering in it and handing it back. Each function takes the lock."""

from uuid import UUID

from apps.connectors.capabilities import Capability, require
from apps.connectors.models import ConnectorKind
from apps.conversations.intake import Incoming
from apps.conversations.locking import is_disclosable, locked
from apps.conversations.models import Conversation, Message
from apps.conversations.posting import append
from apps.delivery.actions import enqueue
from apps.delivery.models import Delivery
from apps.runtime.turn import finish
from formation.errors import Refusal
from formation.limits import ID_CHARACTERS

# On a chat platform, a bare id could take the place of a message that is yet to come.
_IN_CHATS = "staff:"
STAFF_ID_CHARACTERS = ID_CHARACTERS - len(_IN_CHATS)


def set_paused(conversation_id: UUID, *, paused: bool) -> bool:
    """False if it already was as asked. Resuming needs no capability, so that no conversation is left stuck."""
    with locked(conversation_id) as conversation:
        if conversation.paused == paused:
            return False
        if paused:
            require(Capability.HANDOVER, conversation.connector.capabilities)
            finish.pause(conversation)
        else:
            Conversation.objects.filter(pk=conversation_id).update(paused_at=None, handover=None)
    return True


def reply_as_staff(
    conversation_id: UUID, *, message_id: str, text: str, author_name: str
) -> tuple[Message, bool]:
    """The message, and whether it is new. It is addressed as an answer to the latest user's message would be."""
    with locked(conversation_id) as conversation:
        connector = conversation.connector
        require(Capability.HANDOVER, connector.capabilities)
        if not is_disclosable(conversation_id):
            raise Refusal(409, "conversation_unavailable", "Its reader may no longer see this conversation.")
        said = conversation.messages.filter(run=None).order_by("position")
        latest = said.filter(role=Message.Role.USER).last() or said.last()
        key = message_id if connector.kind == ConnectorKind.GENERIC else _IN_CHATS + message_id
        incoming = Incoming(
            conversation_key=conversation.key,
            message_id=key,
            role=Message.Role.STAFF,
            actor_id=latest.belongs_to if latest else conversation.actor_id,
            actor_name=author_name,
            text=text,
            address=latest.address if latest else {},
        )
        is_new = bool(append(conversation, [incoming]))
        message = conversation.messages.get(kind=Message.Kind.INCOMING, key=key)
        if is_new:
            enqueue(conversation, Delivery.Kind.STAFF_MESSAGE, message=message)
        return message, is_new
