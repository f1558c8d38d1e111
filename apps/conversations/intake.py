"""Accepting a message: it and its queued run commit together, whatever state Temporal is in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, Func, IntegerField, QuerySet

from apps.connectors.models import Scope
from apps.conversations.actions import add_message
from apps.conversations.attachments import name_uploads
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.erased import digest_of, lately_erased
from apps.conversations.locking import lock_by_key
from apps.conversations.models import (
    UNFINISHED,
    Audience,
    Conversation,
    Message,
    Run,
    disclosable,
)
from apps.conversations.parts import File, as_stored
from formation.database.compiled import Compiled
from formation.errors import Refusal

MAX_UNFINISHED_RUNS = 50


@dataclass(frozen=True, kw_only=True)
class Incoming:
    conversation_key: str
    message_id: str
    actor_id: str
    text: str
    role: str = Message.Role.USER
    actor_name: str = ""
    """Its author's. Whatever the role, `actor_id` is the user whose conversation it is."""
    dated_at: datetime | None = None
    audience: str = Audience.PRIVATE
    scope: str = Scope.DIRECT
    address: dict[str, Any] = field(default_factory=dict)
    traceparent: str = ""
    attachments: Sequence[str] = ()
    """The ids of uploads."""
    downloads: Sequence[File] = ()
    """A chat platform's files, each with a `source` or a `problem`."""
    pending: Sequence[str] = ()
    """What has yet to be gathered from that platform."""


@dataclass(frozen=True, kw_only=True)
class Accepted:
    message: Message
    run_id: UUID | None
    """None if it came while the conversation was paused."""
    duplicate: bool = False
    first_in_line: bool = False
    """Any other is started when the one before it ends."""
    daily_tokens: int | None = None
    most_unfinished: int | None = None
    """These two are the limits on its actor, which the caller checks."""


@transaction.atomic(savepoint=False)
def accept_message(
    *, agent_id: UUID, connector_id: UUID, incoming: Incoming, queues: bool = True
) -> Accepted:
    """Without `queues` the line may be full, as the caller goes on to shorten it or to refuse the message.

    The caller wakes the readers.
    """
    conversation, standing = _admit(connector_id, incoming)
    if standing.id_was_sent:
        sent = conversation.messages.annotate(answered_by=F("answering_run"))
        earlier = sent.get(kind=Message.Kind.INCOMING, key=incoming.message_id)
        check_repeat(earlier, incoming)
        return Accepted(message=earlier, run_id=earlier.answered_by, duplicate=True)
    if conversation.paused:
        return Accepted(message=_store(conversation, incoming), run_id=None)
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
        number=question.position,
        history_from=conversation.history_from,
        traceparent=incoming.traceparent,
    )
    return Accepted(
        message=question,
        run_id=run.id,
        first_in_line=not standing.unfinished,
        daily_tokens=standing.daily_tokens,
        most_unfinished=standing.most_unfinished,
    )


def accept_new_chat(*, connector_id: UUID, incoming: Incoming) -> Message | None:
    """Keep this message, and all before it, out of later prompts. Call it in a transaction. None for a repeat."""
    conversation, standing = _admit(connector_id, incoming)
    if standing.id_was_sent:
        return None
    message = _store(conversation, incoming)
    Conversation.objects.filter(pk=conversation.pk).update(history_from=message.position + 1)
    return message


def _admit(connector_id: UUID, incoming: Incoming) -> tuple[Conversation, Any]:
    conversation = lock_or_create(connector_id, incoming)
    digest = digest_of(conversation, incoming.message_id, incoming.text)
    standing = _standing.get(conversation.pk, incoming.message_id, digest)
    check_sender(conversation, incoming, may_disclose=standing.disclosable)
    if standing.was_erased and not standing.id_was_sent:
        raise was_erased()
    return conversation, standing


def _store(conversation: Conversation, incoming: Incoming) -> Message:
    return add_message(conversation, **fields_of(conversation, incoming))


def fields_of(conversation: Conversation, incoming: Incoming) -> dict[str, Any]:
    """For a message that is being stored. Hold the conversation's lock."""
    uploads = name_uploads(conversation, incoming.actor_id, incoming.attachments)
    return {
        "role": incoming.role,
        "kind": Message.Kind.INCOMING,
        "key": incoming.message_id,
        "actor_id": incoming.actor_id,
        "actor_name": incoming.actor_name or incoming.actor_id,
        "belongs_to": incoming.actor_id,
        "text": incoming.text,
        "parts": as_stored([*uploads, *(file.with_tidy_name() for file in incoming.downloads)]),
        "address": incoming.address,
        "pending": list(incoming.pending),
        "dated_at": incoming.dated_at,
    }


def lock_or_create(connector_id: UUID, incoming: Incoming) -> Conversation:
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


def check_sender(conversation: Conversation, incoming: Incoming, *, may_disclose: bool) -> None:
    private = conversation.audience == Audience.PRIVATE
    if conversation.audience != incoming.audience or (private and conversation.actor_id != incoming.actor_id):
        raise Refusal(
            409,
            "conversation_unavailable",
            "conversation_key is in use with another actor or audience. Use another key.",
        )
    if private and not may_disclose:
        raise feed_unavailable()


def check_repeat(earlier: Message, incoming: Incoming) -> None:
    if earlier.removed:
        raise _conflict("named a message that was replaced")
    named = [] if incoming.downloads else [file.attachment_id for file in earlier.files]
    # In a shared conversation, staff write to whoever wrote last.
    same_actor = earlier.belongs_to == incoming.actor_id or incoming.role == Message.Role.STAFF
    said = (incoming.role, incoming.text, [*incoming.attachments])
    if not same_actor or (earlier.role, earlier.text, named) != said:
        raise _conflict("already names another message")


def was_erased() -> Refusal:
    return _conflict("named this message, which was erased")


def _conflict(because: str) -> Refusal:
    return Refusal(409, "message_conflict", f"message_id {because}. Use a new one.")


@Compiled
def _standing(conversation_id: UUID, message_id: str, digest: UUID) -> QuerySet[Conversation, Any]:
    """What decides whether a message is accepted, in one statement."""
    with_its_id = Message.objects.filter(
        conversation=conversation_id, kind=Message.Kind.INCOMING, key=message_id
    )
    unfinished = Run.objects.filter(conversation=conversation_id, status__in=UNFINISHED)
    return (
        Conversation.objects.filter(pk=conversation_id)
        .annotate(
            disclosable=disclosable(),
            id_was_sent=Exists(with_its_id),
            was_erased=Exists(lately_erased().filter(pk=digest)),
            unfinished=unfinished.values(count=Func("pk", function="count", output_field=IntegerField())),
            daily_tokens=F("connector__agent__daily_tokens_per_actor"),
            most_unfinished=F("connector__max_unfinished_per_actor"),
        )
        .values_list(
            "disclosable",
            "id_was_sent",
            "was_erased",
            "unfinished",
            "daily_tokens",
            "most_unfinished",
            named=True,
        )
    )
