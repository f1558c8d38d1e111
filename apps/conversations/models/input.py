import uuid
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from apps.conversations.models.conversation import Conversation
from apps.conversations.models.run import Run


class Input(models.Model):
    """Something that a run waits for from a person or a page, before one of its tool calls can go on."""

    class Kind(models.TextChoices):
        CONFIRMATION = "confirmation"
        APPROVAL = "approval"
        CLIENT_TOOL = "client_tool"
        SIGN_IN = "sign_in", "Sign-in"

    class Answerer(models.TextChoices):
        # The actor who asked. Only these inputs are in the feed.
        READER = "reader"
        OPERATOR = "operator"

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        ANSWERED = "answered"
        DENIED = "denied"
        EXPIRED = "expired"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="inputs")
    run = models.ForeignKey(Run, models.CASCADE, related_name="inputs")
    call_id = models.UUIDField()
    kind = models.CharField(max_length=20, choices=Kind)
    answerer = models.CharField(max_length=10, choices=Answerer)
    # What they are shown, such as the call's `tool` and `arguments`. It is a copy, as the ledger is private.
    request = models.JSONField()
    # As they gave it, and null until they do.
    response = models.JSONField(null=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    wrong_codes = models.PositiveSmallIntegerField(default=0, db_default=0)
    created_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True)
    # The operator, where one answers.
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["call_id", "kind"], name="one_input_per_kind")]
        indexes = [models.Index(fields=["expires_at"], condition=Q(status="pending"), name="input_pending")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.subject}"

    @property
    def subject(self) -> str:
        return self.request["source" if self.kind == self.Kind.SIGN_IN else "tool"]

    @property
    def answer(self) -> dict[str, Any]:
        """The `value` or the `error` that a page gave."""
        is_given = (self.kind, self.status) == (self.Kind.CLIENT_TOOL, self.Status.ANSWERED)
        return (is_given and self.response) or {}

    @property
    def is_for_reader(self) -> bool:
        return self.answerer == self.Answerer.READER

    def is_decided_as(self, *, approved: bool) -> bool:
        return self.response == {"approved": approved}

    def as_input(self) -> dict[str, Any]:
        """In the shape that `canonical_inputs` gives it in the feed."""
        ids = {"id": str(self.id), "runId": str(self.run_id)}
        return {**ids, "kind": self.kind, "status": self.status, **self.request, **self.answer}
