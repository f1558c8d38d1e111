"""Where an agent is installed."""

import secrets
import uuid
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models

from apps.agents.models import Agent
from formation.encryption import EncryptedField
from formation.limits import ID_CHARACTERS
from formation.outbound import validate_http_url, validate_outbound_url

EVERYONE = "*"


class ConnectorKind(models.TextChoices):
    GENERIC = "generic", "Your own app"
    SLACK = "slack", "Slack"
    TELEGRAM = "telegram", "Telegram"
    TEAMS = "teams", "Microsoft Teams"


class Scope(models.TextChoices):
    """From narrowest to widest. Each includes those before it."""

    DIRECT = "direct", "Direct messages"
    CHATS = "chats", "Direct messages and group chats"
    ALL = "all", "Everywhere"


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def validate_allowed_actors(value: Any) -> None:
    if not isinstance(value, list) or not all(
        isinstance(actor, str) and 0 < len(actor) <= ID_CHARACTERS for actor in value
    ):
        raise ValidationError('Enter a list of user ids, or ["*"] for everyone.')


class ConnectorQuerySet(models.QuerySet["Connector"]):
    def live(self) -> "ConnectorQuerySet":
        return self.filter(removed_at=None)


class Connector(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="connectors")
    kind = models.CharField(max_length=20, choices=ConnectorKind, default=ConnectorKind.GENERIC)
    name = models.CharField(max_length=200)

    secret = EncryptedField(default=new_secret, editable=False)
    # Open subscriptions remember this, and close when it moves.
    secret_version = models.PositiveIntegerField(default=1, editable=False)
    credentials = EncryptedField(default=dict, editable=False)
    # A keyed digest of the credential that a chat platform's request last matched.
    verified_with = models.CharField(max_length=64, default="", db_default="", editable=False)

    webhook_url = models.CharField(
        "webhook URL",
        max_length=2000,
        blank=True,
        validators=[validate_outbound_url],
        help_text="Receives each reply, progress notice and failure as a signed POST.",
    )
    sign_in_return_url = models.CharField(
        "return here after a sign-in",
        max_length=2000,
        blank=True,
        default="",
        db_default="",
        validators=[validate_http_url],
        help_text="A page of your app that has the chat. Without one, people are shown a code to paste.",
    )
    streaming_enabled = models.BooleanField("stream answers", default=False)
    stream_remarks = models.BooleanField(
        "stream remarks too",
        default=False,
        db_default=False,
        help_text="An agent with tools then streams on any model, and one request sooner. Readers also see what "
        "the model says before a tool call, until its next words replace that.",
    )
    stream_code = models.BooleanField(
        "stream code too",
        default=False,
        db_default=False,
        help_text="Keep streaming through code, tables and maths. When off, all that follows an answer's first "
        "backtick, brace or angle bracket arrives at the end.",
    )
    progress_enabled = models.BooleanField("post progress", default=True)
    streaming_scope = models.CharField(
        "scope",
        max_length=10,
        choices=Scope,
        default=Scope.ALL,
        help_text="Where to stream and post progress.",
    )
    commands_enabled = models.BooleanField("let readers stop answers", default=False)
    capabilities = models.JSONField(default=list, db_default=[], blank=True)
    max_unfinished_per_actor = models.PositiveIntegerField(
        "unanswered messages per person",
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="The most that one person may have at once, across conversations. Empty means no limit.",
    )
    allowed_actors = models.JSONField(default=list, blank=True, validators=[validate_allowed_actors])

    created_at = models.DateTimeField(auto_now_add=True)
    # The row outlives removal, because its conversations do.
    removed_at = models.DateTimeField(null=True, editable=False)

    objects = ConnectorQuerySet.as_manager()

    class Meta:
        verbose_name = "connection"

    def __str__(self) -> str:
        return self.name

    def covers(self, scope: str) -> bool:
        """Whether streaming and progress reach a conversation of that scope."""
        return Scope.values.index(scope) <= Scope.values.index(self.streaming_scope)

    def allows(self, actor_id: str, *, outsider: bool = False) -> bool:
        """Someone from another organisation than the installation's must be listed by id."""
        return actor_id in self.allowed_actors or (EVERYONE in self.allowed_actors and not outsider)

    def credential(self, name: str) -> str:
        return self.credentials.get(name, "").strip()


class Cooldown(models.Model):
    """A platform's request to wait. It is stored so that every process honours it."""

    connector = models.ForeignKey(Connector, models.CASCADE, related_name="cooldowns", db_index=False)
    # What the platform counts calls against, such as a method or a chat.
    quota = models.TextField()
    until = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connector", "quota"], name="one_cooldown_per_quota")]


class Fault(models.Model):
    """The latest time that a connection's requests were refused for one reason."""

    class Code(models.TextChoices):
        """The refusals that call for an operator. The others are part of the protocol."""

        INVALID_SIGNATURE = "invalid_signature", "Requests had a wrong signature"
        STALE_TIMESTAMP = "stale_timestamp", "Requests had a wrong time"
        INVALID_REQUEST = "invalid_request", "Requests were not valid"
        CAPABILITY_DISABLED = "capability_disabled", "Requests needed a switch that is off"
        COMMANDS_DISABLED = "commands_disabled", "Readers could not stop answers"
        TOO_MANY_STREAMS = "too_many_streams", "Subscriptions were refused at the stream cap"
        AT_CAPACITY = "at_capacity", "Subscriptions were refused at a web process's stream cap"
        UNAVAILABLE = "unavailable", "Requests could not be served"

    # Its migration makes Postgres cascade it.
    connector = models.ForeignKey(
        Connector, models.DO_NOTHING, related_name="faults", db_constraint=False, db_index=False
    )
    code = models.CharField(max_length=30, choices=Code)
    # As the sender was told, so it holds nothing private.
    message = models.TextField()
    last_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connector", "code"], name="one_fault_per_code")]


class Listener(models.Model):
    """A worker's lease on fetching a connection's messages. A transaction pool would not keep a lock."""

    connector = models.OneToOneField(Connector, models.CASCADE, primary_key=True, related_name="listener")
    holder = models.UUIDField()
    held_until = models.DateTimeField()
    # Why the holder is receiving nothing. Empty while all is well.
    error = models.TextField(blank=True)
