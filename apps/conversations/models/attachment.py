from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from apps.connectors.models import Connector
from apps.conversations.models.conversation import cascading
from formation.limits import FILE_NAME_CHARACTERS, ID_CHARACTERS


class _WithoutData(models.Manager["Attachment"]):
    def get_queryset(self) -> models.QuerySet["Attachment"]:
        return super().get_queryset().defer("data", "text", "shown")


class Attachment(models.Model):
    """A file's bytes. It names its conversation by key, because it may be uploaded before that exists."""

    # A digest of where it belongs, its name and its bytes.
    id = models.UUIDField(primary_key=True, editable=False)
    connector = cascading(Connector, related_name="+", db_index=False)
    conversation_key = models.CharField(max_length=ID_CHARACTERS)
    actor_id = models.CharField(max_length=ID_CHARACTERS)
    name = models.CharField(max_length=FILE_NAME_CHARACTERS)
    media_type = models.CharField(max_length=80)
    size = models.PositiveIntegerField()
    data = models.BinaryField()
    # What reading it came to, as `Prepared` describes. It never changes, so a request can be rebuilt as it was sent.
    encoding = models.CharField(max_length=20, blank=True)
    characters = models.PositiveIntegerField()
    pages = models.PositiveIntegerField(db_default=0)
    text = models.BinaryField(null=True)
    shown = models.BinaryField(null=True)
    shown_type = models.CharField(max_length=40, blank=True, db_default="")
    shown_size = models.PositiveIntegerField(db_default=0)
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
