"""Accepting a message: it and its queued run commit together, whatever state Temporal is in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, Func, IntegerField, QuerySet
from django.db.models.functions import Coalesce, Now

from apps.connectors.models import Scope
from apps.conversations import albums
from apps.conversations.attachments import name_uploads
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.files import File, as_stored, files_of
from apps.conversations.locking import lock_by_key
from apps.conversations.models import (
    UNFINISHED,
    Audience,
    Conversation,
    Message,
    RemovedMessage,
    Run,
    disclosable,
)
from formation.database.compiled import Compiled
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
    """Any other is started when the one before it ends."""


@transaction.atomic(savepoint=False)
def accept_message(
    *, agent_id: UUID, connector_id: UUID, incoming: Incoming, queues: bool = True
) -> Accepted:
    """Without `queues` the line may be full, as the caller goes on to shorten it or to refuse the message."""
    conversation = _lock_or_create(connector_id, incoming)
    standing = _standing.get(conversation.pk, incoming.message_id)
    _check_sender(conversation, incoming, may_disclose=standing.disclosable)
    known = _joined_run(connector_id, incoming)
    if not known and (standing.id_was_sent or standing.id_was_removed):
        known = _repeated_run(conversation, incoming)
    if known:
        return Accepted(run_id=known, duplicate=True, first_in_line=False)

    if queues and standing.unfinished >= MAX_UNFINISHED_RUNS:
        raise Refusal(
            429,
            "too_many_queued",
            f"This conversation has {MAX_UNFINISHED_RUNS} unanswered messages. Wait for a reply.",
            retry_after=5,
        )
    question = _store(conversation, incoming)
    run = Run.objects.create(
        conversation=conversation,
        agent_id=agent_id,
        question=question,
        number=standing.last_number + 1,
        history_from=conversation.history_from,
        traceparent=incoming.traceparent,
    )
    Conversation.objects.filter(pk=conversation.pk).update(updated_at=Now())
    return Accepted(run_id=run.id, duplicate=False, first_in_line=not standing.unfinished)


def accept_new_chat(*, connector_id: UUID, incoming: Incoming) -> Message | None:
    """Keep all earlier runs out of later prompts. Call it in a transaction. None if the message is a repeat.

    The message is stored with no run, so that its repeat is known however much has been said since.
    """
    conversation = _lock_or_create(connector_id, incoming)
    standing = _standing.get(conversation.pk, incoming.message_id)
    _check_sender(conversation, incoming, may_disclose=standing.disclosable)
    if standing.id_was_sent:
        return None
    following = standing.last_number + 1
    Conversation.objects.filter(pk=conversation.pk).update(history_from=following, updated_at=Now())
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
            return lock_by_key(connector_id, incoming.conversation_key)
        except Conversation.DoesNotExist:
            new = Conversation(
                connector_id=connector_id,
                key=incoming.conversation_key,
                audience=incoming.audience,
                actor_id=incoming.actor_id if incoming.audience == Audience.PRIVATE else "",
                scope=incoming.scope,
            )
            Conversation.objects.bulk_create([new], ignore_conflicts=True)


def _check_sender(conversation: Conversation, incoming: Incoming, *, may_disclose: bool) -> None:
    private = conversation.audience == Audience.PRIVATE
    if conversation.audience != incoming.audience or (private and conversation.actor_id != incoming.actor_id):
        raise Refusal(
            409,
            "conversation_unavailable",
            "conversation_key is in use with another actor or audience. Use another key.",
        )
    if private and not may_disclose:
        raise feed_unavailable()


def _joined_run(connector_id: UUID, incoming: Incoming) -> UUID | None:
    if not incoming.album_id:
        return None
    album = incoming.album_so_far(connector_id)
    return albums.join(album, part_id=incoming.message_id, text=incoming.text, files=incoming.downloads)


def _repeated_run(conversation: Conversation, incoming: Incoming) -> UUID:
    earlier = conversation.messages.filter(kind=Message.Kind.INCOMING, key=incoming.message_id)
    for text, actor_id, files, run_id in earlier.values_list("text", "actor_id", "files", "answering_run"):
        named = [] if incoming.downloads else [file.attachment_id for file in files_of(files)]
        same = (text, actor_id, named) == (incoming.text, incoming.actor_id, [*incoming.attachments])
        if not same or run_id is None:
            raise Refusal(409, "message_conflict", "message_id already names another message. Use a new one.")
        return run_id
    raise Refusal(409, "message_conflict", "message_id named a message that was replaced. Use a new one.")


@Compiled
def _standing(conversation_id: UUID, message_id: str) -> QuerySet[Conversation, Any]:
    """What decides whether a message is accepted, in one statement."""
    runs = Run.objects.filter(conversation=conversation_id)
    with_its_id = {"conversation": conversation_id, "key": message_id}
    return (
        Conversation.objects.filter(pk=conversation_id)
        .annotate(
            disclosable=disclosable(),
            id_was_sent=Exists(Message.objects.filter(kind=Message.Kind.INCOMING, **with_its_id)),
            id_was_removed=Exists(RemovedMessage.objects.filter(**with_its_id)),
            unfinished=runs.filter(status__in=UNFINISHED).values(
                count=Func("pk", function="count", output_field=IntegerField())
            ),
            last_number=Coalesce(runs.order_by("-number").values("number")[:1], 0),
        )
        .values_list("disclosable", "id_was_sent", "id_was_removed", "unfinished", "last_number", named=True)
    )
