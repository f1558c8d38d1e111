"""What a reader may do to a conversation besides sending. Each judges access under the conversation's lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from apps.conversations.disclosure import feed_unavailable
from apps.conversations.intake import Incoming, lock_or_create
from apps.conversations.locking import is_disclosable, lock_by_key, wake_readers_later
from apps.conversations.models import Attachment, Audience, Conversation, Message
from apps.runtime.actions import erase_conversation
from apps.runtime.handover import set_paused
from formation.errors import Refusal


@dataclass(frozen=True, kw_only=True)
class OwnConversation:
    """A conversation as a request names it, which may turn out not to be that actor's."""

    connector_id: UUID
    key: str
    actor_id: str

    @contextmanager
    def locked(self) -> Iterator[Conversation]:
        with transaction.atomic():
            try:
                conversation = wake_readers_later(lock_by_key(self.connector_id, self.key))
            except Conversation.DoesNotExist:
                raise feed_unavailable() from None
            owner = (conversation.audience, conversation.actor_id)
            if owner != (Audience.PRIVATE, self.actor_id) or not is_disclosable(conversation.pk):
                raise feed_unavailable()
            yield conversation


def rename(own: OwnConversation, title: str) -> None:
    with own.locked() as conversation:
        conversation.title = title
        conversation.save(update_fields=["title"])


@transaction.atomic
def pause(own: OwnConversation, *, paused: bool) -> None:
    """The app may pause a conversation before its first message, and a shared one too."""
    named = Conversation.objects.filter(connector_id=own.connector_id, key=own.key)
    if not (paused or named.exists()):
        return
    about = Incoming(conversation_key=own.key, actor_id=own.actor_id, message_id="", text="")
    conversation = lock_or_create(own.connector_id, about)
    is_private = conversation.audience == Audience.PRIVATE
    if is_private and not (conversation.actor_id == own.actor_id and is_disclosable(conversation.pk)):
        raise feed_unavailable()
    set_paused(conversation.pk, paused=paused)


def erase(own: OwnConversation) -> None:
    try:
        with own.locked() as conversation:
            erase_conversation(conversation.pk)
    except Refusal:
        if Conversation.objects.filter(connector_id=own.connector_id, key=own.key).exists():
            raise
        # Uploads may come before their conversation.
        Attachment.objects.filter(
            connector_id=own.connector_id, conversation_key=own.key, actor_id=own.actor_id, named=False
        ).delete()


def rate(own: OwnConversation, *, message_id: str, rating: str, comment: str | None) -> None:
    """Without a `comment`, the one that it has stays as long as the rating does."""
    with own.locked() as conversation:
        kind, _, key = message_id.partition(":")
        reply = conversation.messages.filter(kind=Message.Kind.REPLY, key=key, removed=False).first()
        if reply is None or kind != Message.Kind.REPLY:
            raise Refusal(404, "not_found", 'message_id: No finished reply has that id, such as "reply:q1".')
        if comment is not None or rating != reply.rating:
            reply.rating, reply.rating_comment = rating, (rating and comment) or ""
            reply.save(update_fields=["rating", "rating_comment"])
