"""Pausing and replying, for the admin and the API alike. Each commits with its entry in the change log."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import Model

from apps.conversations.models import Conversation, Message
from apps.conversations.posting import STAFF_NAME
from apps.runtime import handover
from formation.api.serializers import Strict
from formation.fields import OPTIONAL, IdField, TextField
from formation.limits import ID_CHARACTERS, TEXT_CHARACTERS

Log = Callable[[Model, str], None]


class StaffReplySerializer(Strict):
    message_id = IdField(
        max_length=handover.STAFF_ID_CHARACTERS,
        help_text="Unique within the conversation. Repeating a request is safe.",
    )
    text = TextField(max_length=TEXT_CHARACTERS, help_text="Markdown.")
    author_name = TextField(
        max_length=ID_CHARACTERS, allow_blank=True, help_text=f"`{STAFF_NAME}` by default.", **OPTIONAL
    )


@transaction.atomic
def set_paused(conversation: Conversation, log: Log, *, paused: bool) -> None:
    if handover.set_paused(conversation.pk, paused=paused):
        log(
            conversation.connector,
            f"{'Took over' if paused else 'Handed back'} conversation {conversation.pk}.",
        )


@transaction.atomic
def reply(conversation: Conversation, log: Log, fields: dict[str, Any]) -> Message:
    message, is_new = handover.reply_as_staff(
        conversation.pk,
        message_id=fields["message_id"],
        text=fields["text"],
        author_name=(fields.get("author_name") or "").strip(),
    )
    if is_new:
        log(conversation.connector, f"Replied in conversation {conversation.pk}.")
    return message


def user_spoke_last(conversation: Conversation) -> bool:
    said = conversation.messages.filter(removed=False, cut_short=False).exclude(role=Message.Role.APP)
    return said.order_by("position", "pk").values_list("role", flat=True).last() == Message.Role.USER
