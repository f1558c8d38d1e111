"""The outbox: what must still reach a webhook or a chat platform."""

import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from apps.conversations.models import Conversation, Input, Message, Run


class Delivery(models.Model):
    class Kind(models.TextChoices):
        REPLY = "reply"
        PROGRESS = "progress"
        CARD = "card"
        RUN_FAILED = "run_failed"
        AWAITING_APPROVAL = "awaiting_approval"
        RUN_CANCELLED = "run_cancelled"
        INPUT = "input", "Reader asked"
        INPUT_DECIDED = "input_decided", "Reader answered"
        NOTICE = "notice"
        # Its message is the one that asked.
        NEW_CHAT = "new_chat", "New chat begun"
        STAFF_MESSAGE = "staff_message", "Reply from staff"
        MESSAGE = "message", "Message for staff"
        HANDOVER = "handover"
        APPROVAL = "approval", "Approval asked"
        APPROVAL_ENDED = "approval_ended"

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"
        WITHHELD = "withheld"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="deliveries")
    # It has a run, a message or both.
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="deliveries")
    kind = models.CharField(max_length=20, choices=Kind)
    # With neither of these, it carries no text of the conversation's.
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="deliveries")
    # It needs no constraint, as both go when their run does.
    input = models.ForeignKey(
        Input, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    # Each claim raises it, so it also tells a worker whether its claim still stands.
    tries = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())
    due_at = models.DateTimeField(db_default=Now())
    claimed_until = models.DateTimeField(null=True)
    give_up_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)

    partial_text: str | None = None
    """Set by `outbox.load`: the reply that was cut short as the run failed, if it may be disclosed."""

    class Meta:
        verbose_name_plural = "deliveries"
        ordering = ["created_at"]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(status="pending"), name="delivery_due"),
            models.Index(fields=["created_at"], condition=Q(status="failed"), name="delivery_failed"),
            models.Index(fields=["created_at"], name="delivery_recent"),
        ]

    def __str__(self) -> str:
        return f"Delivery {str(self.id)[:8]}"

    @property
    def carries_text(self) -> bool:
        """Then it is sent only while its conversation may be disclosed."""
        return bool(self.message_id or self.input_id)

    @property
    def address(self) -> dict[str, Any]:
        about = (
            self.run.question if self.run and not (self.message and self.message.address) else self.message
        )
        return about.address if about else {}


class DeliveryPart(models.Model):
    """One message of a delivery to a chat platform."""

    class Status(models.TextChoices):
        PENDING = "pending"
        RESERVED = "reserved", "Not confirmed yet"
        SENT = "sent"
        UNKNOWN = "unknown", "Outcome unknown"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="parts", db_index=False)
    number = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    # As rendered for the platform. Null once it is sent.
    content = models.JSONField(null=True)
    # The platform's id for it.
    message_id = models.TextField(blank=True)
    reserved_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["delivery", "number"], name="one_part_per_number")]

    def __str__(self) -> str:
        return f"Part {self.number}"

    @property
    def marker(self) -> str:
        """Sent beside the part where the platform allows, so that it can be found again."""
        return str(self.id)
