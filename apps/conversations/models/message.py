import pgtrigger
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from apps.conversations.models.conversation import Conversation
from apps.conversations.parts import Aside, Card, File, Source, parts_of
from formation.database.triggers import after
from formation.limits import ID_CHARACTERS

HAS_ASIDE = Q(parts__contains=[{"type": Aside.type}])
_RELEASE_FILES = "attachments_release(OLD.conversation_id, OLD.parts)"


class Rating(models.TextChoices):
    UP = "up", "Thumbs up"
    DOWN = "down", "Thumbs down"


class Message(models.Model):
    """One entry of a conversation's transcript."""

    class Role(models.TextChoices):
        USER = "user"
        AGENT = "agent"
        STAFF = "staff"
        # No reader sees it.
        APP = "app"

    class Kind(models.TextChoices):
        """A message's id in the feed is its kind, a colon and its key."""

        INCOMING = "message"
        REPLY = "reply"
        PROGRESS = "progress"
        NOTICE = "notice"
        CARD = "card"
        # Why the agent asked for a person. Its role keeps it from readers.
        HANDOVER = "handover"
        # What the model is shown in place of the messages up to its position. It has the same role.
        SUMMARY = "summary"

    class Format(models.TextChoices):
        PLAIN = "plain"
        MARKDOWN = "markdown"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages", db_index=False)
    # What a run writes shares the position of the message that it answers, though others may have come since.
    position = models.IntegerField()
    role = models.CharField(max_length=10, choices=Role)
    kind = models.CharField(max_length=10, choices=Kind)
    # The sender's own id for an incoming message. A reply has the key of the message that it answers.
    key = models.CharField(max_length=ID_CHARACTERS)
    # The run that wrote it, if one did.
    run = models.ForeignKey("Run", models.CASCADE, null=True, related_name="messages")
    actor_id = models.CharField(max_length=ID_CHARACTERS)
    actor_name = models.CharField(max_length=ID_CHARACTERS)
    # The actor who wrote it or was told it. It is exported and erased with them.
    belongs_to = models.CharField(max_length=ID_CHARACTERS)

    # Its first part, which every message has.
    text = models.TextField()
    format = models.CharField(max_length=10, choices=Format, default=Format.PLAIN)
    # The others. See `apps.conversations.parts`.
    parts = models.JSONField(default=list, db_default=[])
    # An edit took its text and parts. The row stays, so that a late repeat cannot bring them back.
    removed = models.BooleanField(default=False, db_default=False)

    # A reply whose run did not complete. With an attempt it is that attempt's draft, which was never validated.
    cut_short = models.BooleanField(default=False, db_default=False)
    attempt_id = models.UUIDField(null=True)
    rating = models.CharField(max_length=4, choices=Rating, blank=True, default="", db_default="")
    # For operators. It is in no feed.
    rating_comment = models.TextField(blank=True, default="", db_default="")

    # Where a chat platform wants it, or its answer. Only that platform's code reads it.
    address = models.JSONField(default=dict, db_default={})
    # What has yet to be gathered from that platform, before it can be answered.
    pending = models.JSONField(default=list, db_default=[])
    # The database's clock, read under the conversation's lock, so that it orders the feed.
    created_at = models.DateTimeField(db_default=Now())
    # The date that it was posted with. Readers and the model are shown this one, and it orders nothing.
    dated_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "kind", "key"], name="one_message_per_key")
        ]
        indexes = [
            models.Index(fields=["conversation", "position"], name="message_order"),
            models.Index(fields=["rating", "run"], condition=Q(rating__gt=""), name="message_rated"),
            # What a run wrote is found through its question.
            models.Index(fields=["belongs_to"], condition=Q(run=None), name="message_by_actor"),
            models.Index(fields=["conversation"], condition=~Q(parts=[]), name="message_with_parts"),
            models.Index(fields=["conversation"], condition=HAS_ASIDE, name="message_with_aside"),
        ]
        triggers = [
            pgtrigger.Trigger(
                name="grow_transcript",
                when=pgtrigger.After,
                operation=pgtrigger.Insert,
                level=pgtrigger.Statement,
                referencing=pgtrigger.Referencing(new="added"),
                # A draft that is stored as its run ends is nothing new.
                func="PERFORM transcript_grown(conversation_id, max(position)) FROM added "
                "WHERE attempt_id IS NULL GROUP BY conversation_id; RETURN NULL;",
            ),
            after("release_files", pgtrigger.Delete, _RELEASE_FILES, "OLD.parts <> '[]'"),
            after("release_removed", pgtrigger.Update, _RELEASE_FILES, "NEW.removed AND OLD.parts <> '[]'"),
        ]

    def __str__(self) -> str:
        return f"{self.kind}:{self.key}"

    @property
    def files(self) -> list[File]:
        return parts_of(File, self.parts)

    @property
    def asides(self) -> list[Aside]:
        return parts_of(Aside, self.parts)

    @property
    def sources(self) -> list[Source]:
        return parts_of(Source, self.parts)

    @property
    def card(self) -> Card | None:
        return next(iter(parts_of(Card, self.parts)), None)


class ErasedMessage(models.Model):
    """For a day, what a late repeat of an erased message is known by."""

    # Keyed, so that a guess at the text cannot be checked against it.
    digest = models.UUIDField(primary_key=True)
    erased_at = models.DateTimeField(db_default=Now(), db_index=True)

    class Meta:
        default_permissions = ()
