"""What was said. These are the canonical tables, from which the streaming app derives what readers see."""

import uuid
from typing import Any

import pgtrigger
from django.db import models
from django.db.models import F, FilteredRelation, Func, Q
from django.db.models.functions import Collate, Now

from apps.agents.models import Agent
from apps.connectors.models import Connector, Scope
from apps.tools.models import ToolSource
from formation.limits import FILE_NAME_CHARACTERS, ID_CHARACTERS, TITLE_CHARACTERS
from formation.traces import RunTrace


def disclosable(conversation_id: str = "pk") -> Func:
    """An expression for whether text may reach the conversation's audience. Select it beside that text."""
    return Func(
        F(conversation_id), function="conversation_disclosable_v1", output_field=models.BooleanField()
    )


def cascading(parent: type[models.Model], **options: Any) -> Any:
    """A foreign key that Postgres cascades. Its migration adds the constraint, with `CascadeInDatabase`."""
    return models.ForeignKey(parent, models.DO_NOTHING, db_constraint=False, **options)


def _after_delete(name: str, call: str, condition: str | None = None) -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name=name,
        when=pgtrigger.After,
        operation=pgtrigger.Delete,
        condition=pgtrigger.Condition(condition) if condition else None,
        func=f"PERFORM {call}; RETURN NULL;",
    )


class Audience(models.TextChoices):
    PRIVATE = "private"
    SHARED = "shared"


class Conversation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    connector = models.ForeignKey(Connector, models.PROTECT, related_name="conversations", db_index=False)
    key = models.CharField(max_length=ID_CHARACTERS)
    audience = models.CharField(max_length=10, choices=Audience)
    # The one reader of a private conversation. Empty when it is shared.
    actor_id = models.CharField(max_length=ID_CHARACTERS, blank=True)
    # The narrowest scope setting that covers it.
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.DIRECT)
    revoked = models.BooleanField(default=False)
    # As its reader renamed it. While it is empty, lists show the start of the first message.
    title = models.CharField(max_length=TITLE_CHARACTERS, blank=True, default="", db_default="")
    # The number of the first run since the reader last asked for a new chat. Each new run copies it.
    history_from = models.IntegerField(default=0, db_default=0)
    # What the runtime leaves out of its prompts, kept from turn to turn. It holds no text.
    history_cuts = models.JSONField(default=dict, db_default={})
    created_at = models.DateTimeField(db_default=Now())
    updated_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connector", "key"], name="one_conversation_per_key")]
        indexes = [
            models.Index(fields=["updated_at"], name="conversation_recent"),
            models.Index(fields=["created_at"], name="conversation_newest"),
            models.Index(fields=["actor_id"], name="conversation_by_actor"),
            # The condition keeps look-ups by key off it. Planned on an empty table, they would walk all of it.
            models.Index(
                *("connector", "actor_id", "updated_at", "id", Collate("key", "C")),
                condition=Q(audience="private"),
                name="conversation_list",
            ),
        ]
        triggers = [_after_delete("drop_files", "attachments_drop_v1(OLD.connector_id, OLD.key)")]

    def __str__(self) -> str:
        return self.key


class Rating(models.TextChoices):
    UP = "up", "Thumbs up"
    DOWN = "down", "Thumbs down"


class Message(models.Model):
    class Kind(models.TextChoices):
        """A message's id in the feed is its kind, a colon and its key."""

        INCOMING = "message"
        REPLY = "reply"
        PROGRESS = "progress"

    class Format(models.TextChoices):
        PLAIN = "plain"
        MARKDOWN = "markdown"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    # The sender's own id for an incoming message. A reply has the key of the message that it answers.
    key = models.CharField(max_length=ID_CHARACTERS)
    # The run that wrote it, unless it is incoming.
    run = models.ForeignKey("Run", models.CASCADE, null=True, related_name="messages")
    actor_id = models.CharField(max_length=ID_CHARACTERS)
    actor_name = models.CharField(max_length=ID_CHARACTERS)
    text = models.TextField()
    # Read with `files_of`.
    files = models.JSONField(default=list, db_default=[])
    format = models.CharField(max_length=10, choices=Format, default=Format.PLAIN)
    # A reply whose run did not complete: it stopped at the model's token limit, or is a draft that was rated.
    cut_short = models.BooleanField(default=False, db_default=False)
    rating = models.CharField(max_length=4, choices=Rating, blank=True, default="", db_default="")
    # For operators. It is in no feed.
    rating_comment = models.TextField(blank=True, default="", db_default="")
    # What others had said above it on a chat platform, as a `quotes.Thread`. It is for the model, and in no feed.
    thread = models.JSONField(default=dict, db_default={})
    # If a chat platform delivered it as one message for each file: the `id` that those share, and theirs as `parts`.
    album = models.JSONField(default=dict, db_default={})
    # Where a chat platform wants the answer to an incoming message. Only that platform's code reads it.
    address = models.JSONField(default=dict, db_default={})
    # The database's clock, read under the conversation's lock, so that it orders the messages.
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "kind", "key"], name="one_message_per_key")
        ]
        indexes = [
            models.Index(fields=["rating", "run"], condition=Q(rating__gt=""), name="message_rated"),
            models.Index(fields=["actor_id"], condition=Q(kind="message"), name="message_by_actor"),
            models.Index(
                fields=["conversation"], condition=Q(thread__has_key="messages"), name="message_with_thread"
            ),
            models.Index(fields=["conversation"], condition=~Q(files=[]), name="message_with_files"),
        ]
        triggers = [
            _after_delete(
                "release_files", "attachments_release_v1(OLD.conversation_id, OLD.files)", "OLD.files <> '[]'"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind}:{self.key}"


def written_by(actor_id: str) -> models.QuerySet[Message]:
    return Message.objects.filter(kind=Message.Kind.INCOMING, actor_id=actor_id)


def overhearing(actor_id: str) -> models.QuerySet[Message]:
    """Those whose `thread` holds something that the actor wrote. The first condition lets the index serve."""
    return Message.objects.filter(
        thread__has_key="messages", thread__contains={"messages": [{"actor_id": actor_id}]}
    )


def conversations_with(actor_id: str) -> set[uuid.UUID]:
    """Those that hold something that the actor wrote, on any connection."""
    own, others = (
        messages.values_list("conversation", flat=True)
        for messages in (written_by(actor_id), overhearing(actor_id))
    )
    return set(own.union(others))


class _WithoutData(models.Manager["Attachment"]):
    def get_queryset(self) -> models.QuerySet["Attachment"]:
        return super().get_queryset().defer("data")


class Attachment(models.Model):
    """A file's bytes. It names its conversation by key, because it may be uploaded before that exists."""

    # A digest of where it belongs, its name and its bytes.
    id = models.UUIDField(primary_key=True, editable=False)
    connector = cascading(Connector, related_name="+", db_index=False)
    conversation_key = models.CharField(max_length=ID_CHARACTERS)
    actor_id = models.CharField(max_length=ID_CHARACTERS)
    name = models.CharField(max_length=FILE_NAME_CHARACTERS)
    media_type = models.CharField(max_length=40)
    # These two are for text.
    encoding = models.CharField(max_length=20, blank=True)
    characters = models.PositiveIntegerField()
    size = models.PositiveIntegerField()
    data = models.BinaryField()
    # Whether a message has named it. Until then it counts against its actor's quota, and is kept for a day.
    named = models.BooleanField(db_default=False)
    uploaded_at = models.DateTimeField(db_default=Now())

    objects = _WithoutData()

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["connector", "conversation_key"], name="attachment_by_conversation"),
            models.Index(
                fields=["connector", "actor_id"], condition=Q(named=False), name="attachment_unsent"
            ),
        ]

    def __str__(self) -> str:
        return self.name


class RemovedMessage(models.Model):
    """The id of a message that was edited away, so that a late repeat cannot bring its text back."""

    conversation = cascading(Conversation, related_name="removed_messages", db_index=False)
    key = models.CharField(max_length=ID_CHARACTERS)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "key"], name="one_removal_per_key")]


class RunStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING_INPUT = "waiting_input", "Waiting for a decision"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = [RunStatus.RUNNING, RunStatus.WAITING_INPUT]
UNFINISHED = [RunStatus.QUEUED, *ACTIVE]


class RunError(models.TextChoices):
    PROVIDER_ERROR = "provider_error", "The model's provider failed or refused the request."
    TRUNCATED = "truncated", "The model's answer was cut short."
    INVALID_REPLY = "invalid_reply", "The model's reply failed validation twice."
    DISCLOSURE_DENIED = "disclosure_denied", "The answer may not be shown to this audience."
    STEP_LIMIT = "step_limit", "The agent used all its inferences without answering."
    INTERNAL = "internal", "Formation could not finish the run."


class ErrorReason(models.TextChoices):
    """What lies behind a `provider_error`, where the reader can do something about it."""

    CONTEXT_OVERFLOW = "context_overflow", "The message is too long for the model."
    CONTENT_FILTERED = "content_filtered", "The provider's content filter refused the message or the answer."


class Run(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs", db_index=False)
    # The connector's agent, repeated here so that lists of an agent's runs are one index scan.
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    question = models.OneToOneField(Message, models.CASCADE, related_name="answering_run")
    number = models.PositiveIntegerField()
    status = models.CharField(max_length=20, choices=RunStatus, default=RunStatus.QUEUED)
    error = models.CharField(max_length=20, choices=RunError, blank=True)
    error_reason = models.CharField(max_length=20, choices=ErrorReason, blank=True, default="", db_default="")
    # Its prompt shows no run with a lower number.
    history_from = models.IntegerField(default=0, db_default=0)
    # The sender's, while traces are on.
    traceparent = models.CharField(max_length=55, blank=True, default="", db_default="")

    # The fence: who owns the run, and which execution of which step took it.
    generation = models.PositiveIntegerField(default=0, db_default=0)
    step = models.PositiveIntegerField(default=0, db_default=0)
    step_execution = models.PositiveIntegerField(default=0, db_default=0)

    created_at = models.DateTimeField(db_default=Now())
    # When its first public word was committed, streamed or not.
    first_word_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "number"], name="one_run_per_number"),
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(status__in=ACTIVE), name="one_active_run"
            ),
        ]
        indexes = [
            models.Index(
                fields=["conversation", "number"], condition=Q(status__in=UNFINISHED), name="run_line"
            ),
            models.Index(fields=["agent", "created_at"], name="run_by_agent"),
            models.Index(fields=["created_at"], name="run_recent"),
        ]

    def __str__(self) -> str:
        return f"Run {str(self.id)[:8]}"

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def trace(self) -> RunTrace:
        return RunTrace(self.id, self.traceparent)


def rating_of_reply() -> dict[str, Any]:
    """Annotations that give runs a `rating` and a `rating_comment`, or nulls."""
    return {
        "rated": FilteredRelation("messages", condition=Q(messages__rating__gt="")),
        "rating": F("rated__rating"),
        "rating_comment": F("rated__rating_comment"),
    }


class Decision(models.Model):
    """A person's word on whether a tool call may run."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        DENIED = "denied"
        EXPIRED = "expired"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    created_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def is_decided_as(self, *, approved: bool) -> bool:
        return self.status == (self.Status.APPROVED if approved else self.Status.DENIED)


class Confirmation(Decision):
    """The decision of the actor who asked. It holds its own copy of what they are shown, as the ledger is private.

    It shares no table with operators' approvals, so that no process of any release can take one for the other.
    """

    conversation = cascading(Conversation, related_name="confirmations")
    run = cascading(Run, related_name="confirmations")
    call_id = models.UUIDField(unique=True)
    tool = models.TextField()
    title = models.TextField()
    # Emptied with the ledger's bodies.
    arguments = models.JSONField()

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"Confirmation of {self.tool}"

    def as_input(self) -> dict[str, Any]:
        """In the shape that `canonical_inputs_v1` gives it in the feed."""
        ids = {"id": str(self.id), "runId": str(self.run_id), "kind": "confirmation"}
        return {
            **ids,
            "status": self.status,
            "tool": self.tool,
            "title": self.title,
            "arguments": self.arguments,
        }


class Provenance(models.Model):
    """A tool source that the conversation has used. It stays, because later turns build on earlier ones."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="provenance", db_index=False)
    source = models.ForeignKey(ToolSource, models.PROTECT, related_name="uses")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "source"], name="one_use_per_source")]
