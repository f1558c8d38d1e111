"""The run ledger: everything private that a turn did, recorded before it was done."""

import uuid
from functools import cached_property
from typing import Any

import pgtrigger
from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from apps.conversations.models import Conversation, Decision, Run, cascading
from apps.tools.models import ToolSource
from apps.usage.models import counting
from formation.database.compiled import Compiled

HANDOFF = "begin_answer"
_TOKENS = ("{}.input_tokens", "{}.output_tokens")


class Turn(models.Model):
    """What a run fixed as it started. Providers reject reasoning replayed under a changed prompt."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="turn")
    streaming = models.BooleanField()
    stream_code = models.BooleanField(default=False, db_default=False)
    instructions = models.TextField()
    reply_schema = models.JSONField(null=True)
    tools = models.JSONField(default=list)
    # Why a source's tools could not be listed, by the source's name.
    source_errors = models.JSONField(default=dict)
    started_at = models.DateTimeField(db_default=Now())
    bodies_erased = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["started_at"], condition=Q(bodies_erased=False), name="turn_unerased")
        ]

    @property
    def tool_names(self) -> list[str]:
        return [tool["name"] for tool in self.tools]

    @cached_property
    def offered_names(self) -> dict[tuple[str, str], str]:
        """The model's name for each tool, by its source's id and its server's name for it."""
        return {(tool["source_id"], tool["tool"]): tool["name"] for tool in self.tools}


class Attempt(models.Model):
    """One request to a model."""

    class Status(models.TextChoices):
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        ABANDONED = "abandoned"

    class Purpose(models.TextChoices):
        WORK = "work", "Private request"
        ANSWER = "answer", "Public answer"
        CONTINUATION = "continuation", "Second try at a valid reply"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts", db_index=False)
    inference = models.PositiveSmallIntegerField()
    # Counts the attempts at one inference, from 1.
    number = models.PositiveSmallIntegerField()
    purpose = models.CharField(max_length=20, choices=Purpose)
    model = models.CharField(max_length=100)
    is_fallback = models.BooleanField(default=False, db_default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)

    # A `Recipe`, or from release 0.1.0 the body itself. `request_as_sent` reads both.
    request = models.JSONField(null=True)
    response = models.JSONField(null=True)
    # In our words. The provider's may quote the prompt, so they are kept apart and erased with the bodies.
    error = models.TextField(blank=True)
    error_detail = models.TextField(blank=True)
    OUTAGE = "outage"
    UNEXPLAINED = "unexplained"
    """The provider refused it, in words that we do not know."""
    # A `FailureReason`, `OUTAGE` or `UNEXPLAINED`.
    # With an overflow, the provider may also say how much of the prompt would fit.
    error_reason = models.CharField(max_length=20, blank=True, default="", db_default="")
    fits_fraction = models.FloatField(null=True)
    # Why final validation refused the reply, as the model was told. The status is then `succeeded`, because a retry
    # would repeat the inference, and a continuation follows it.
    rejection = models.TextField(blank=True)
    rejection_rule = models.CharField(max_length=40, blank=True, default="", db_default="")
    # What validation took out of a reply, where a reader might miss it. It quotes nothing.
    removed = models.TextField(blank=True, default="", db_default="")

    input_tokens = models.PositiveBigIntegerField(null=True)
    output_tokens = models.PositiveBigIntegerField(null=True)
    # As the provider reported it, and null if it did not.
    usage = models.JSONField(null=True)

    started_at = models.DateTimeField(db_default=Now())
    finished_at = models.DateTimeField(null=True)
    # When its model may be asked again. Null after a failure that is final for that model.
    retry_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["inference", "number"]
        constraints = [
            models.UniqueConstraint(fields=["run", "inference", "number"], name="one_attempt_per_number")
        ]
        triggers = [
            counting("count_attempt", "usage_count_attempt_v1(NULL, NEW)"),
            counting("count_tokens", "usage_count_attempt_v1(OLD, NEW)", on_change_of=_TOKENS),
        ]

    def __str__(self) -> str:
        return f"Attempt {self.inference}.{self.number}"

    @property
    def wrote_a_call(self) -> bool:
        """Its reply was refused for calling a tool, as text or where none could run."""
        return self.rejection_rule in ("tool_call_as_text", "tool_call_in_answer")

    @property
    def outcome(self) -> str:
        """The status as operators are shown it."""
        return self.Status.FAILED if self.rejection else self.status


class ToolCall(models.Model):
    """One call that a model asked for. Its id is the idempotency key that the tool's server receives."""

    class Status(models.TextChoices):
        PENDING = "pending"
        RESERVED = "reserved", "Running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        REFUSED = "refused", "Not run"
        UNKNOWN = "unknown", "Outcome unknown"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="tool_calls", db_index=False)
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="tool_calls")
    # Counts the run's calls from 1. The model knows call 3 as receipt r3.
    number = models.PositiveIntegerField()
    # Null for `begin_answer`, `report_progress` and tools that the model made up.
    source = models.ForeignKey(ToolSource, models.PROTECT, null=True, related_name="calls")
    # The server's name for it.
    tool = models.TextField()
    arguments = models.JSONField(null=True)
    repeatable = models.BooleanField(default=False)
    # Its server says that it has no side effects. An idempotent tool is repeatable, yet has some.
    read_only = models.BooleanField(default=False, db_default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    result = models.TextField(blank=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_call_per_number")]
        triggers = [
            pgtrigger.Trigger(
                name="confirm_first",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(old__status="pending", new__status="reserved"),
                func="PERFORM call_check_confirmed_v1(NEW.id, NEW.source_id, NEW.tool); RETURN NEW;",
            )
        ]

    def __str__(self) -> str:
        return self.tool

    @property
    def label(self) -> str:
        return f"r{self.number}"

    @property
    def is_handoff(self) -> bool:
        return self.source_id is None and self.tool == HANDOFF and self.status == self.Status.SUCCEEDED

    @property
    def has_receipt(self) -> bool:
        return self.status not in (self.Status.PENDING, self.Status.RESERVED)


class Approval(Decision):
    """An operator's decision."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="approvals")
    call = models.OneToOneField(ToolCall, models.CASCADE, related_name="approval")
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [
            models.Index(fields=["expires_at"], condition=Q(status="pending"), name="approval_pending")
        ]

    def __str__(self) -> str:
        return f"Approval of {self.call}"


class AppContext(models.Model):
    """What the app knew as it sent the run's message. It is deleted with the ledger's bodies."""

    run = models.OneToOneField(
        Run, models.DO_NOTHING, db_constraint=False, primary_key=True, related_name="app_context"
    )
    value = models.JSONField()
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    @classmethod
    def of(cls, run: Run) -> dict[str, Any] | None:
        return _app_context.first(run.pk)


@Compiled
def _app_context(run_id: uuid.UUID) -> models.QuerySet[AppContext, dict[str, Any]]:
    return AppContext.objects.filter(run=run_id).values_list("value", flat=True)


class RemovedCall(models.Model):
    """A call with side effects, from an exchange that was edited away. The model must still know of it."""

    conversation = cascading(Conversation, related_name="removed_calls")
    # It belongs after the runs up to this number, and before all others.
    after_run_number = models.PositiveIntegerField()
    tool = models.TextField()
    status = models.CharField(max_length=10, choices=ToolCall.Status)

    class Meta:
        ordering = ["after_run_number", "pk"]


class RemovedAttempt(models.Model):
    """The usage of an attempt whose exchange was edited away, under that attempt's id."""

    id = models.UUIDField(primary_key=True)
    conversation = cascading(Conversation, related_name="removed_attempts")
    agent_id = models.UUIDField()
    model = models.CharField(max_length=100)
    input_tokens = models.PositiveBigIntegerField(null=True)
    output_tokens = models.PositiveBigIntegerField(null=True)
    usage = models.JSONField(null=True)
    started_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["agent_id", "started_at"], name="removed_attempt_by_agent")]
        triggers = [counting("count_tokens", "usage_count_removed_v1(OLD, NEW)", on_change_of=_TOKENS)]
