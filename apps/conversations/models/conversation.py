import uuid
from typing import Any

import pgtrigger
from django.db import models
from django.db.models import F, Func, Q
from django.db.models.functions import Collate, Now

from apps.connectors.models import Connector, Scope
from apps.tools.models import ToolSource
from formation.database.triggers import after
from formation.limits import ID_CHARACTERS, TITLE_CHARACTERS


def disclosable(conversation_id: str = "pk") -> Func:
    """An expression for whether text may reach the conversation's audience. Select it beside that text."""
    return Func(F(conversation_id), function="conversation_disclosable", output_field=models.BooleanField())


def cascading(parent: type[models.Model], **options: Any) -> Any:
    """A foreign key that Postgres cascades. Its migration adds the constraint, with `CascadeInDatabase`."""
    return models.ForeignKey(parent, models.DO_NOTHING, db_constraint=False, **options)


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
    # It only grows, so that no position is used twice.
    last_position = models.IntegerField(default=0, db_default=0)
    # The first position after the reader last asked for a new chat. Each new run copies it.
    history_from = models.IntegerField(default=0, db_default=0)
    # What the runtime leaves out of its prompts, kept from turn to turn. It holds no text.
    history_cuts = models.JSONField(default=dict, db_default={})
    # The latest attempt at a summary. While it is null, there is no summary and none is being written.
    summary_attempt_id = models.UUIDField(null=True)
    # While it is set, people answer, and no message starts a run.
    paused_at = models.DateTimeField(null=True)
    # The agent's reason for this pause, if it asked for it. The message may since have been erased.
    handover = models.ForeignKey(
        "Message", models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    created_at = models.DateTimeField(db_default=Now())
    updated_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connector", "key"], name="one_conversation_per_key")]
        indexes = [
            models.Index(fields=["updated_at"], name="conversation_recent"),
            models.Index(fields=["created_at"], name="conversation_newest"),
            models.Index(fields=["actor_id"], name="conversation_by_actor"),
            models.Index(fields=["connector"], condition=~Q(paused_at=None), name="conversation_paused"),
            # The condition keeps look-ups by key off it. Planned on an empty table, they would walk all of it.
            models.Index(
                *("connector", "actor_id", "updated_at", "id", Collate("key", "C")),
                condition=Q(audience="private"),
                name="conversation_list",
            ),
        ]
        triggers = [after("drop_files", pgtrigger.Delete, "attachments_drop(OLD.connector_id, OLD.key)")]

    def __str__(self) -> str:
        return self.key

    @property
    def paused(self) -> bool:
        return self.paused_at is not None


class Provenance(models.Model):
    """A tool source that the conversation has used. It stays, because later turns build on earlier ones."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="provenance", db_index=False)
    source = models.ForeignKey(ToolSource, models.PROTECT, related_name="uses")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "source"], name="one_use_per_source")]
