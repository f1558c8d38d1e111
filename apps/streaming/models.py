"""What a reader may see. Only the functions in `sql/` write these tables, under the conversation's lock.

They have no foreign keys: each would cost a lookup per delta, and `feed_drop` removes the rows together.
"""

import pgtrigger
from django.db import models
from django.db.models import Q

from apps.conversations.models import Conversation, Input, Message, Run
from formation.database.triggers import after, changed


class Feed(models.Model):
    """The journal holds the events above `floor`, up to `head`."""

    conversation_id = models.UUIDField(primary_key=True)
    head = models.BigIntegerField()
    floor = models.BigIntegerField()


class Event(models.Model):
    pk = models.CompositePrimaryKey("conversation_id", "sequence")
    conversation_id = models.UUIDField()
    sequence = models.BigIntegerField()
    event_id = models.UUIDField()
    # JSON, kept as text because readers get it as it is.
    data = models.TextField()


class FeedMessage(models.Model):
    pk = models.CompositePrimaryKey("conversation_id", "message_id")
    conversation_id = models.UUIDField()
    message_id = models.TextField()
    # The sequence at which it first appeared. Projected history counts up to zero.
    position = models.BigIntegerField()
    document = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["conversation_id", "position"], name="feed_message_order")]


class FeedRun(models.Model):
    pk = models.CompositePrimaryKey("conversation_id", "run_id")
    conversation_id = models.UUIDField()
    run_id = models.UUIDField()
    number = models.PositiveIntegerField()
    message_id = models.TextField()
    finished = models.BooleanField()
    document = models.JSONField()

    class Meta:
        indexes = [
            models.Index(fields=["conversation_id", "message_id"], name="feed_run_by_message"),
            models.Index(fields=["conversation_id"], condition=Q(finished=False), name="feed_run_unfinished"),
        ]


class FeedInput(models.Model):
    pk = models.CompositePrimaryKey("conversation_id", "input_id")
    conversation_id = models.UUIDField()
    input_id = models.UUIDField()
    run_id = models.UUIDField()
    created_at = models.DateTimeField()
    document = models.JSONField()


class Draft(models.Model):
    """The answer being streamed. A conversation has one at most, as it has one active run."""

    conversation_id = models.UUIDField(primary_key=True)
    run_id = models.UUIDField()
    attempt_id = models.UUIDField()
    message_id = models.TextField()
    # In characters, as are offsets.
    length = models.IntegerField()


class DraftChunk(models.Model):
    """A draft's text. Rewriting one long value on each delta would cost more as the answer grew."""

    pk = models.CompositePrimaryKey("attempt_id", "start")
    attempt_id = models.UUIDField()
    start = models.IntegerField()
    text = models.TextField()


class Watermark(models.Model):
    """What a deleted conversation leaves behind, so that a reused key never reuses a sequence number."""

    # A hash of the connection and the key, which may itself be personal.
    digest = models.BinaryField(primary_key=True)
    sequence = models.BigIntegerField()


# Triggers sit on proxies so that this app's migrations install them, after the tables that they write exist.

_MESSAGE_PLACE = changed("conversation_id", "kind", "key", "created_at")
_RUN_PLACE = changed("conversation_id", "question_id", "number")
_INPUT_PLACE = changed("conversation_id", "id", "run_id", "created_at", "answerer")
_REBUILD_BOTH = "feeds_rebuild(ARRAY[OLD.conversation_id, NEW.conversation_id])"


class ProjectedConversation(Conversation):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = [
            after("open_feed", pgtrigger.Insert, "feed_lock(NEW.id)"),
            after(
                "pause_feed",
                pgtrigger.Update,
                "feed_put_conversation(NEW.id, NEW.paused_at IS NOT NULL)",
                changed("paused_at IS NULL"),
            ),
            after("drop_feed", pgtrigger.Delete, "feed_drop(OLD.id, OLD.connector_id, OLD.key)"),
        ]


class ProjectedMessage(Message):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = [
            after("add_message", pgtrigger.Insert, "feed_put_message(NEW.conversation_id, NEW.id)"),
            after(
                "edit_message",
                pgtrigger.Update,
                "feed_put_message(NEW.conversation_id, NEW.id)",
                f"NOT ({_MESSAGE_PLACE})",
            ),
            after("move_message", pgtrigger.Update, _REBUILD_BOTH, _MESSAGE_PLACE),
            after(
                "remove_message",
                pgtrigger.Delete,
                "feed_remove_message(OLD.conversation_id, OLD.kind || ':' || OLD.key)",
            ),
        ]


class ProjectedRun(Run):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = [
            after("add_run", pgtrigger.Insert, "feed_put_run(NEW.conversation_id, NEW.id)"),
            after(
                "edit_run",
                pgtrigger.Update,
                "feed_put_run(NEW.conversation_id, NEW.id)",
                f"{changed('status', 'error', 'replaced')} AND NOT ({_RUN_PLACE})",
            ),
            after("move_run", pgtrigger.Update, _REBUILD_BOTH, _RUN_PLACE),
            after("remove_run", pgtrigger.Delete, "feed_remove_run(OLD.conversation_id, OLD.id)"),
        ]


class ProjectedInput(Input):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = [
            after("add_input", pgtrigger.Insert, "feed_put_input(NEW.conversation_id, NEW.id)"),
            after(
                "edit_input",
                pgtrigger.Update,
                "feed_put_input(NEW.conversation_id, NEW.id)",
                f"NOT ({_INPUT_PLACE})",
            ),
            after("move_input", pgtrigger.Update, _REBUILD_BOTH, _INPUT_PLACE),
            # Earlier events would keep the arguments or the answer that were erased.
            after(
                "redact_input",
                pgtrigger.Update,
                "journal_reset(ARRAY[NEW.conversation_id])",
                f"NEW.answerer = 'reader' AND ({changed('request')} OR OLD.response <> NEW.response)",
            ),
            after("remove_input", pgtrigger.Delete, "feed_remove_input(OLD.conversation_id, OLD.id)"),
        ]
