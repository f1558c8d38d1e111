"""The run ledger: everything private that a turn did, recorded before it was done."""

import hashlib
import json
import uuid
from copy import copy
from functools import cached_property, lru_cache
from typing import Any

import pgtrigger
from django.db import models
from django.db.models import Case, Q, Value, When
from django.db.models.functions import Now
from django.utils import timezone

from apps.conversations.models import Input, Run
from apps.tools.models import ToolSource
from formation.database.compiled import Compiled
from formation.database.triggers import after, changed

HANDOFF = "begin_answer"


class ToolList(models.Model):
    """The tools that turns offered, stored once. A list never changes, as its id is a digest of it."""

    id = models.UUIDField(primary_key=True)
    tools = models.JSONField()
    # Retention leaves it alone for a while after this day, so a turn that is being opened can count on it.
    used_on = models.DateField()

    class Meta:
        default_permissions = ()

    @classmethod
    def store(cls, tools: list[dict[str, Any]]) -> uuid.UUID:
        digest = uuid.UUID(bytes=hashlib.sha256(json.dumps(tools).encode()).digest()[:16])
        today = timezone.now().date()
        # Writing it every time would make all the agent's turns queue for its row.
        if _last_use.first(digest) != today:
            stored = [cls(id=digest, tools=tools, used_on=today)]
            ToolList.objects.bulk_create(
                stored, update_conflicts=True, unique_fields=["id"], update_fields=["used_on"]
            )
        return digest


@Compiled
def _last_use(digest: uuid.UUID) -> models.QuerySet[ToolList, Any]:
    return ToolList.objects.filter(pk=digest).values_list("used_on", flat=True)


@lru_cache(maxsize=128)
def _tools_of(digest: uuid.UUID) -> list[dict[str, Any]]:
    return ToolList.objects.values_list("tools", flat=True).get(pk=digest)


class Turn(models.Model):
    """What a run fixed as it started. Providers reject reasoning replayed under a changed prompt."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="turn")
    # The number of its agent's revision. Null if it began before there were any.
    revision = models.PositiveIntegerField(null=True)
    streaming = models.BooleanField()
    stream_code = models.BooleanField(default=False, db_default=False)
    stream_remarks = models.BooleanField(default=False, db_default=False)
    instructions = models.TextField()
    reply_schema = models.JSONField(null=True)
    # The zone in which the history's days are told. Without one they are not.
    time_zone = models.TextField(blank=True, default="", db_default="")
    # No constraint, which would have every turn lock the list's row.
    tool_list = models.ForeignKey(ToolList, models.DO_NOTHING, null=True, db_constraint=False)
    # A sign-in has changed what can be offered.
    tools_are_outdated = models.BooleanField(default=False, db_default=False)
    # For each list that a sign-in replaced: the last inference that was offered it, and its id.
    earlier_tools = models.JSONField(default=list, db_default=[])
    # Why a source's tools could not be listed, and what of it was left out, by the source's name.
    source_errors = models.JSONField(default=dict)
    started_at = models.DateTimeField(db_default=Now())
    bodies_erased = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["started_at"], condition=Q(bodies_erased=False), name="turn_unerased")
        ]

    @property
    def tools(self) -> list[dict[str, Any]]:
        """Each an `OfferedTool`. Other turns share the list, so do not change it."""
        return _tools_of(self.tool_list_id) if self.tool_list_id else []

    @property
    def last_with_other_tools(self) -> int:
        return self.earlier_tools[-1][0] if self.earlier_tools else 0

    def as_of(self, inference: int) -> "Turn":
        """With the tools that this inference was offered, if they are still stored."""
        then = copy(self)
        stored = ToolList.objects.filter(
            pk__in=[pk for last, pk in self.earlier_tools if inference <= last][:1]
        )
        then.tool_list_id = stored.values_list("pk", flat=True).first() or self.tool_list_id
        return then

    @property
    def fixed_size(self) -> int:
        """The characters that the instructions and the tools take in every request."""
        specs = [[tool["name"], tool["description"], tool["parameters"]] for tool in self.tools]
        return len(self.instructions) + len(json.dumps(specs, ensure_ascii=False))

    @property
    def tool_names(self) -> list[str]:
        return [tool["name"] for tool in self.tools]

    @cached_property
    def offered_names(self) -> dict[tuple[str, str], str]:
        """The model's name for each tool, by its source's id and its server's name for it."""
        return {(str(tool["source_id"]), tool["tool"]): tool["name"] for tool in self.tools}


class Attempt(models.Model):
    """One request to a model."""

    class Status(models.TextChoices):
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        ABANDONED = "abandoned"

    class Purpose(models.TextChoices):
        WORK = "work", "Private request"
        REMARKS = "remarks", "Request with public remarks"
        ANSWER = "answer", "Public answer"
        CONTINUATION = "continuation", "Second try at a valid reply"
        # Made once its run has ended.
        SUMMARY = "summary", "Summary of earlier messages"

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
    # The worker that is writing a summary keeps moving it ahead, as a lease.
    retry_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["inference", "number"]
        constraints = [
            models.UniqueConstraint(fields=["run", "inference", "number"], name="one_attempt_per_number")
        ]
        triggers = [
            after("count_attempt", pgtrigger.Insert, "usage_count_attempt(NULL, NEW)"),
            after(
                "count_tokens",
                pgtrigger.Update,
                "usage_count_attempt(OLD, NEW)",
                changed("input_tokens", "output_tokens"),
            ),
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
        if self.status == self.Status.RUNNING and self.retry_at and self.retry_at < timezone.now():
            return self.Status.ABANDONED
        return self.Status.FAILED if self.rejection else self.status


def erase_bodies(attempts: models.QuerySet[Attempt]) -> None:
    attempts.update(
        request=None,
        response=None,
        error_detail="",
        rejection=Case(When(~Q(rejection=""), then=Value("The reply was refused.")), default=Value("")),
    )


class ToolCall(models.Model):
    """One call that a model asked for. Its id is the idempotency key that the tool's server receives."""

    class Status(models.TextChoices):
        PENDING = "pending"
        RESERVED = "reserved", "Running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        REFUSED = "refused", "Not run"
        UNKNOWN = "unknown", "Outcome unknown"

    class Executor(models.TextChoices):
        SERVER = "server"
        CLIENT = "client"
        # It answers its built-in tools, and those that the model made up.
        FORMATION = "formation"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="tool_calls", db_index=False)
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="tool_calls")
    # Counts the run's calls from 1. The model knows call 3 as receipt r3.
    number = models.PositiveIntegerField()
    executor = models.CharField(max_length=10, choices=Executor, default=Executor.FORMATION)
    source = models.ForeignKey(ToolSource, models.PROTECT, null=True, related_name="calls")
    # The server's name for it.
    tool = models.TextField()
    arguments = models.JSONField(null=True)
    repeatable = models.BooleanField(default=False)
    # Its server says that it has no side effects. An idempotent tool is repeatable, yet has some.
    read_only = models.BooleanField(default=False, db_default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    # Its server refused the person's credential, so it did not run, and is pending again.
    was_unauthorized = models.BooleanField(default=False, db_default=False)
    result = models.TextField(blank=True)
    # The `url` and `title` of each link in the result, if its source may show them.
    links = models.JSONField(default=list, db_default=[])
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_call_per_number")]

    def __str__(self) -> str:
        return self.tool

    @property
    def label(self) -> str:
        return f"r{self.number}"

    @property
    def is_handoff(self) -> bool:
        return (
            self.executor == self.Executor.FORMATION
            and self.tool == HANDOFF
            and self.status == self.Status.SUCCEEDED
        )

    @property
    def is_sign_in(self) -> bool:
        return self.executor == self.Executor.FORMATION and self.source_id is not None

    @property
    def is_in_page(self) -> bool:
        return self.executor == self.Executor.CLIENT


# A call that did something, or may have.
SIDE_EFFECTS = (
    Q(read_only=False) & ~Q(executor=ToolCall.Executor.FORMATION) & ~Q(status=ToolCall.Status.REFUSED)
)


class _Approvals(models.Manager["Approval"]):
    def get_queryset(self) -> models.QuerySet["Approval"]:
        return super().get_queryset().filter(kind=Input.Kind.APPROVAL)


class Approval(Input):
    """The inputs that operators decide. The admin needs a model for each list."""

    objects = _Approvals()  # type: ignore[misc]

    class Meta:
        proxy = True


class AppContext(models.Model):
    """What the app sent beside the run's message. It is deleted with the ledger's bodies."""

    run = models.OneToOneField(
        Run, models.DO_NOTHING, db_constraint=False, primary_key=True, related_name="app_context"
    )
    value = models.JSONField(null=True)
    # Each a `ListedTool`.
    client_tools = models.JSONField(default=list, db_default=[])
    created_at = models.DateTimeField(db_default=Now(), db_index=True)
