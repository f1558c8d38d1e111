from django.db import models
from django.db.models.functions import Now

from apps.conversations.models import Run


class Preview(models.Model):
    """One attempt's provisional message on a chat platform. It is never a receipt for the reply."""

    class Status(models.TextChoices):
        OPEN = "open"
        STOPPED = "stopped"
        DISCARDED = "discarded", "To be removed"
        REPLACED = "replaced", "Replaced by the answer"
        REMOVED = "removed"
        NEVER_SHOWN = "never_shown"
        LEFT = "left", "May still be visible"

    attempt_id = models.UUIDField(primary_key=True)
    run = models.ForeignKey(Run, models.CASCADE, related_name="previews")
    status = models.CharField(max_length=20, choices=Status, default=Status.OPEN)
    # Why it stopped early, or could not be removed.
    error = models.TextField(blank=True)

    # The platform's id for it. Empty until its creation is acknowledged.
    message_id = models.TextField(blank=True)
    updates = models.PositiveIntegerField(default=0)
    # All the text that the platform has acknowledged.
    text = models.TextField(blank=True)

    # The reservation: set before a call, and cleared once its outcome is known.
    unconfirmed = models.BooleanField(default=False)
    reserved_text = models.TextField(blank=True)
    # Until then a call may be in flight, and nobody else touches the message.
    busy_until = models.DateTimeField(null=True)
    removal_tries = models.PositiveSmallIntegerField(default=0)

    created_at = models.DateTimeField(db_default=Now())
    updated_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"Preview {str(self.attempt_id)[:8]}"


# Those that may be on screen, and have yet to be replaced or removed.
LIVE = [Preview.Status.OPEN, Preview.Status.STOPPED, Preview.Status.DISCARDED]
