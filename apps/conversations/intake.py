"""Accepting a message: it and its queued run commit together, whatever state Temporal is in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Max, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now

from apps.connectors.models import Scope
from apps.conversations import albums
from apps.conversations.attachments import name_uploads
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.files import File, as_stored, files_of
from apps.conversations.locking import is_disclosable, lock
from apps.conversations.models import UNFINISHED, Audience, Conversation, Message, Run
from formation.errors import Refusal

MAX_UNFINISHED_RUNS = 50


@dataclass(frozen=True, kw_only=True)
class Incoming:
    conversation_key: str
    message_id: str
    actor_id: str
    text: str
    actor_name: str = ""
    audience: str = Audience.PRIVATE
    scope: str = Scope.DIRECT
    address: dict[str, Any] = field(default_factory=dict)
    traceparent: str = ""
    attachments: Sequence[str] = ()
    """The ids of uploads."""
    downloads: Sequence[File] = ()
    """A chat platform's files, each with a `source` or a `problem`."""
    album_id: str = ""
    joins_thread: bool = False

    def album_so_far(self, connector_id: UUID) -> QuerySet[Message]:
        sender = {"conversation_key": self.conversation_key, "actor_id": self.actor_id}
        return albums.messages_of(self.album_id, connector_id=connector_id, **sender)


@dataclass(frozen=True, kw_only=True)
class Accepted:
    run_id: UUID
    duplicate: bool
    """It made no run: it is a repeat, or one more part of an album."""
    first_in_line: bool
    """The caller should start the run. Any other is started when the one before it ends."""


@transaction.atomic
def accept_message(
    *, agent_id: UUID, connector_id: UUID, incoming: Incoming, queues: bool = True
) -> Accepted:
    """Without `queues` the line may be full, as the caller goes on to shorten it or to refuse the message."""
    conversation = _lock_or_create(connector_id, incoming)
    _check_sender(conversation, incoming)
    if known := _joined_run(connector_id, incoming) or _repeated_run(conversation, incoming):
        return Accepted(run_id=known, duplicate=True, first_in_line=False)

    ahead = conversation.runs.filter(status__in=UNFINISHED).count()
    if queues and ahead >= MAX_UNFINISHED_RUNS:
        raise Refusal(
            429,
            "too_many_queued",
            f"This conversation has {MAX_UNFINISHED_RUNS} unanswered messages. Wait for a reply.",
            retry_after=5,
        )
    question = _store(conversation, incoming)
    last_number = Subquery(conversation.runs.order_by("-number").values("number")[:1])
    run = Run.objects.create(
        conversation=conversation,
        agent_id=agent_id,
        question=question,
        number=Coalesce(last_number, 0) + 1,
        history_from=conversation.history_from,
        traceparent=incoming.traceparent,
    )
    Conversation.objects.filter(pk=conversation.pk).update(updated_at=Now())
    return Accepted(run_id=run.id, duplicate=False, first_in_line=not ahead)


def accept_new_chat(*, connector_id: UUID, incoming: Incoming) -> Message | None:
    """Keep all earlier runs out of later prompts. Call it in a transaction. None if the message is a repeat.

    The message is stored with no run, so that its repeat is known however much has been said since.
    """
    conversation = _lock_or_create(connector_id, incoming)
    _check_sender(conversation, incoming)
    if conversation.messages.filter(kind=Message.Kind.INCOMING, key=incoming.message_id).exists():
        return None
    last_number = conversation.runs.aggregate(last=Max("number", default=0))["last"]
    Conversation.objects.filter(pk=conversation.pk).update(history_from=last_number + 1, updated_at=Now())
    return _store(conversation, incoming)


def _store(conversation: Conversation, incoming: Incoming) -> Message:
    uploads = name_uploads(conversation, incoming.actor_id, incoming.attachments)
    return Message.objects.create(
        conversation=conversation,
        kind=Message.Kind.INCOMING,
        key=incoming.message_id,
        actor_id=incoming.actor_id,
        actor_name=incoming.actor_name or incoming.actor_id,
        text=incoming.text,
        address=incoming.address,
        files=as_stored([*uploads, *(file.with_tidy_name() for file in incoming.downloads)]),
        album={"id": incoming.album_id, "parts": [incoming.message_id]} if incoming.album_id else {},
        thread={"pending": True} if incoming.joins_thread else {},
    )


def _lock_or_create(connector_id: UUID, incoming: Incoming) -> Conversation:
    while True:
        try:
            return lock(connector_id=connector_id, key=incoming.conversation_key)
        except Conversation.DoesNotExist:
            new = Conversation(
                connector_id=connector_id,
                key=incoming.conversation_key,
                audience=incoming.audience,
                actor_id=incoming.actor_id if incoming.audience == Audience.PRIVATE else "",
                scope=incoming.scope,
            )
            Conversation.objects.bulk_create([new], ignore_conflicts=True)


def _check_sender(conversation: Conversation, incoming: Incoming) -> None:
    private = conversation.audience == Audience.PRIVATE
    if conversation.audience != incoming.audience or (private and conversation.actor_id != incoming.actor_id):
        raise Refusal(
            409,
            "conversation_unavailable",
            "conversation_key is in use with another actor or audience. Use another key.",
        )
    if private and not is_disclosable(conversation.pk):
        raise feed_unavailable()


def _joined_run(connector_id: UUID, incoming: Incoming) -> UUID | None:
    if not incoming.album_id:
        return None
    album = incoming.album_so_far(connector_id)
    return albums.join(album, part_id=incoming.message_id, text=incoming.text, files=incoming.downloads)


def _repeated_run(conversation: Conversation, incoming: Incoming) -> UUID | None:
    earlier = conversation.messages.filter(kind=Message.Kind.INCOMING, key=incoming.message_id)
    for text, actor_id, files, run_id in earlier.values_list("text", "actor_id", "files", "answering_run"):
        named = [] if incoming.downloads else [file.attachment_id for file in files_of(files)]
        same = (text, actor_id, named) == (incoming.text, incoming.actor_id, [*incoming.attachments])
        if not same or run_id is None:
            raise Refusal(409, "message_conflict", "message_id already names another message. Use a new one.")
        return run_id
    if conversation.removed_messages.filter(key=incoming.message_id).exists():
        raise Refusal(409, "message_conflict", "message_id named a message that was replaced. Use a new one.")
    return None
