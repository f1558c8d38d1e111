import uuid
from typing import Any

from django.db import models
from django.db.models import F, FilteredRelation, Q
from django.db.models.functions import Now

from apps.agents.models import Agent
from apps.conversations.models.conversation import Conversation
from apps.conversations.models.message import Message
from formation.traces import RunTrace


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
    """What lies behind a `provider_error`, where someone can do something about it."""

    CONTEXT_OVERFLOW = "context_overflow", "The message is too long for the model."
    AGENT_TOO_LARGE = "agent_too_large", "The agent's instructions and tools do not fit the model."
    CONTENT_FILTERED = "content_filtered", "The provider's content filter refused the message or the answer."


class Run(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs", db_index=False)
    # The connector's agent, repeated here so that lists of an agent's runs are one index scan.
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    question = models.OneToOneField(Message, models.CASCADE, related_name="answering_run")
    # Its question's position.
    number = models.PositiveIntegerField()
    status = models.CharField(max_length=20, choices=RunStatus, default=RunStatus.QUEUED)
    error = models.CharField(max_length=20, choices=RunError, blank=True)
    error_reason = models.CharField(max_length=20, choices=ErrorReason, blank=True, default="", db_default="")
    # An edit removed its words. It is in no feed, and stays for operators.
    replaced = models.BooleanField(default=False, db_default=False)
    # Its prompt shows nothing before this position.
    history_from = models.IntegerField(default=0, db_default=0)
    # The sender's, while traces are on.
    traceparent = models.CharField(max_length=55, blank=True, default="", db_default="")

    # The fence: who owns the run, and which execution of which step took it.
    generation = models.PositiveIntegerField(default=0, db_default=0)
    step = models.PositiveIntegerField(default=0, db_default=0)
    step_execution = models.PositiveIntegerField(default=0, db_default=0)
    # A lease, while a worker makes its first step and Temporal does not know that yet.
    held_until = models.DateTimeField(null=True)

    created_at = models.DateTimeField(db_default=Now())
    # When its first public word was committed, streamed or not.
    first_word_at = models.DateTimeField(null=True)
    # When it last began to wait for input. It has yet to heed what was decided since.
    waiting_since = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    is_followed = True
    """False if it is known that no run waits behind it."""
    hands_over = True
    """False if it is known that it has not asked for a person."""
    has_links = True
    """False if it is known that none of its tools returned a link to show."""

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
