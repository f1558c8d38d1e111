from django.db import models
from django.db.models.functions import Now

from apps.connectors.models import Connector
from formation.limits import ID_CHARACTERS


class IgnoredMessage(models.Model):
    """A chat message that was meant for the agent and got no answer. Its text is not kept."""

    class Reason(models.TextChoices):
        ACTOR_NOT_ALLOWED = "actor_not_allowed", "The sender is not among the allowed people"
        AGENT_DISABLED = "agent_disabled", "The agent is disabled"
        NO_TEXT = "no_text", "The message has no text"
        TOO_LONG = "too_long", "The message is too long"
        TOO_MANY_QUEUED = "too_many_queued", "Too many messages were waiting"
        OVER_BUDGET = "over_budget", "The sender had used up their tokens for the day"
        WRONG_CODE = "wrong_code", "The message was a sign-in code that did not work"
        FEED_UNAVAILABLE = "feed_unavailable", "The conversation is revoked or may no longer be disclosed"
        CONVERSATION_UNAVAILABLE = "conversation_unavailable", "The conversation belongs to someone else"

    connector = models.ForeignKey(Connector, models.CASCADE, related_name="ignored_messages", db_index=False)
    conversation_key = models.CharField(max_length=ID_CHARACTERS)
    message_id = models.CharField(max_length=ID_CHARACTERS)
    actor_id = models.CharField(max_length=ID_CHARACTERS)
    reason = models.CharField(max_length=30, choices=Reason)
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["connector", "conversation_key", "message_id"], name="ignored_once"
            )
        ]

    def __str__(self) -> str:
        return self.message_id


class ToldStranger(models.Model):
    """Someone who may not use a connection, and has been told their id."""

    connector = models.ForeignKey(Connector, models.CASCADE, related_name="+", db_index=False)
    actor_id = models.CharField(max_length=ID_CHARACTERS)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connector", "actor_id"], name="told_once")]
