"""Who answers: agents, the models that they ask, and the tokens of their operators."""

import hashlib
import secrets
import uuid
from typing import Any

import jsonschema
import pgtrigger
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models.signals import m2m_changed
from django.dispatch import receiver

from formation.encryption import EncryptedField
from formation.limits import HAND_OVER_WHEN_CHARACTERS, RESERVED_PARAMETERS, TEXT_CHARACTERS
from formation.outbound import validate_headers, validate_http_url


def validate_parameters(value: Any) -> None:
    if not isinstance(value, dict):
        raise ValidationError('Enter a JSON object, such as {"temperature": 0.2}.')
    if reserved := sorted(RESERVED_PARAMETERS & value.keys()):
        raise ValidationError(f"Formation sets {', '.join(reserved)} itself.")


def validate_reply_schema(value: Any) -> None:
    if not isinstance(value, dict):
        raise ValidationError("Enter a JSON Schema object.")
    if not isinstance(value.get("$schema", ""), str):
        raise ValidationError("$schema must be a string.")
    try:
        jsonschema.validators.validator_for(value).check_schema(value)
    except jsonschema.SchemaError as error:
        raise ValidationError(f"This is not a valid JSON Schema: {error.message[-300:]}") from None
    except (OverflowError, RecursionError, ValueError):
        raise ValidationError("This JSON Schema has a pattern or a $schema that cannot be read.") from None


class LanguageModel(models.Model):
    class Api(models.TextChoices):
        CHAT_COMPLETIONS = "chat_completions", "Chat Completions"
        RESPONSES = "responses", "Responses"
        OPENROUTER = "openrouter", "OpenRouter"
        ANTHROPIC = "anthropic", "Anthropic Messages"

    class Accepts(models.TextChoices):
        IMAGE = "image", "Images"
        PDF = "pdf", "PDFs"

    class AnswerMode(models.TextChoices):
        NO_TOOLS = "no_tools", "Leave the tools out"
        TOOL_CHOICE_NONE = "tool_choice_none", 'Keep the tools, with tool_choice "none"'
        FLATTEN = "flatten", "Leave the tools out, and rewrite their history as text"

    name = models.CharField(
        max_length=100,
        unique=True,
        validators=[RegexValidator(r"\A\w[\w.:-]*\Z", "Use letters, digits and the marks . : - _")],
        help_text="What agents call this model.",
    )
    api = models.CharField("API", max_length=20, choices=Api, default=Api.CHAT_COMPLETIONS)
    base_url = models.CharField(
        "base URL",
        max_length=2000,
        validators=[validate_http_url],
        help_text="Such as https://api.openai.com/v1",
    )
    api_key = EncryptedField("API key", blank=True, default="")
    # Null stands for none, since a default in the database could not be encrypted.
    headers = EncryptedField(null=True, blank=True, validators=[validate_headers])
    model = models.CharField(max_length=200, help_text="The provider's name for it.")
    parameters = models.JSONField(
        default=dict, blank=True, validators=[validate_parameters], help_text="Extra fields for each request."
    )
    answer_mode = models.CharField(
        max_length=20,
        choices=AnswerMode,
        default=AnswerMode.NO_TOOLS,
        help_text="How the public answer is requested once tool work is over.",
    )
    starts_in_reasoning = models.BooleanField(
        default=False, help_text="Its output is reasoning until the first closing think tag."
    )
    always_buffer = models.BooleanField(default=False, help_text="Never stream this model's answers.")
    require_handoff = models.BooleanField(
        default=False,
        db_default=False,
        help_text="Make it call a tool until it calls begin_answer. For models that skip that call, "
        "and so never stream.",
    )
    allow_missing_finish_reason = models.BooleanField(
        default=False, help_text="For servers that never send one. A cut answer then passes as whole."
    )
    accepts = models.JSONField(default=list, db_default=[], blank=True)
    history_budget = models.PositiveIntegerField(
        default=100_000,
        help_text="Characters of earlier exchanges to send. Keep it below the model's window. Past it, tool "
        "results shrink first, then long exchanges lose their middles, and only then do the oldest go.",
    )
    idle_timeout_seconds = models.PositiveIntegerField(
        default=120,
        validators=[MinValueValidator(1), MaxValueValidator(3600)],
        help_text="How long a streamed request may go without progress.",
    )
    total_timeout_seconds = models.PositiveIntegerField(
        default=600,
        validators=[MinValueValidator(1), MaxValueValidator(3600)],
        help_text="How long one request may take in all.",
    )
    # What its responses have shown, for every worker. Only `learning.py` writes it.
    learned = models.JSONField(default=dict, db_default={}, editable=False)

    class Meta:
        verbose_name = "model"
        triggers = [
            pgtrigger.Trigger(
                name="forget_learned",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                condition=pgtrigger.AnyChange("api", "base_url", "model"),
                func="NEW.learned := '{}'; RETURN NEW;",
            )
        ]

    def __str__(self) -> str:
        return self.name


class AgentQuerySet(models.QuerySet["Agent"]):
    def operated_by(self, user: Any) -> "AgentQuerySet":
        return self.all() if user.is_superuser else self.filter(operators=user)

    def staffed_by(self, user: Any) -> "AgentQuerySet":
        """As an operator or as support."""
        if user.is_superuser:
            return self.all()
        return self.filter(pk__in=user.agents.values("pk").union(user.supported_agents.values("pk")))


class Agent(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    slug = models.SlugField(max_length=100, unique=True, help_text="Its name in the operator API.")
    name = models.CharField(max_length=200, help_text="What readers see.")
    instructions = models.TextField(blank=True, max_length=TEXT_CHARACTERS)
    model = models.ForeignKey(LanguageModel, models.PROTECT, related_name="agents")
    fallback_model = models.ForeignKey(
        LanguageModel,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="fallback_of",
        help_text="Takes over a turn when the model is throttled, is down or refuses its key.",
    )
    enabled = models.BooleanField(
        default=True, help_text="Disabling it hides its conversations, and fails its unfinished runs."
    )
    reply_schema = models.JSONField(
        null=True,
        blank=True,
        validators=[validate_reply_schema],
        help_text="A JSON Schema that every reply must meet. Such replies never stream.",
    )
    max_inferences = models.PositiveSmallIntegerField(
        default=25,
        validators=[MinValueValidator(1), MaxValueValidator(200)],
        help_text="How often one turn may ask the model, not counting retries.",
    )
    daily_tokens_per_actor = models.PositiveBigIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Once someone has used this many, their messages are refused until 00:00 UTC. "
        "Empty is no limit.",
    )
    summarize_history = models.BooleanField(
        default=False,
        db_default=False,
        help_text="Before old messages leave the prompt, the model writes a summary that takes their place. "
        "That costs an extra request now and then, after a reply.",
    )
    hand_over_when = models.TextField(
        blank=True,
        default="",
        db_default="",
        max_length=HAND_OVER_WHEN_CHARACTERS,
        help_text="When the agent should pass a conversation to a person, such as “The user asks for one.” "
        "It applies on connections that allow handing over.",
    )
    operators = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="agents")
    support = models.ManyToManyField(
        settings.AUTH_USER_MODEL,
        blank=True,
        related_name="supported_agents",
        help_text="They read conversations and runs, pause, reply and decide approvals. They see no settings.",
    )

    objects = AgentQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.fallback_model_id and self.fallback_model_id == self.model_id:
            raise ValidationError({"fallback_model": "Choose another model than the agent's own, or none."})

    @property
    def may_stream(self) -> bool:
        asked = (self.model, self.fallback_model)
        return self.reply_schema is None and any(model and not model.always_buffer for model in asked)

    @property
    def why_answers_are_whole(self) -> str:
        """What overrules a connection's switch for streaming. Empty if nothing does."""
        if self.reply_schema is not None:
            return "The agent has a reply schema, so its answers arrive whole."
        if self.model.always_buffer:
            return f"The model {self.model} has “Always buffer” on, so its answers arrive whole."
        return ""


class SupportAccount(models.Model):
    """A user who is, or has been, some agent's support. Leaving the last such list must not widen their rights."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="support_account"
    )

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.user)


@receiver(m2m_changed, sender=Agent.support.through)
def _mark_support_accounts(action: str, instance: Any, reverse: bool, pk_set: Any, **_: Any) -> None:
    if action == "post_add":
        users = [instance.pk] if reverse else pk_set
        SupportAccount.objects.bulk_create(
            [SupportAccount(user_id=pk) for pk in users], ignore_conflicts=True
        )


def token_digest(token: str) -> str:
    # Tokens are long and random, so a slow password hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


class ApiTokenManager(models.Manager["ApiToken"]):
    def issue(self, user: Any, *, name: str = "") -> str:
        """Store a new token and return it. It cannot be read again."""
        token = f"fmn_{secrets.token_urlsafe(32)}"
        self.create(user=user, name=name, prefix=token[:10], digest=token_digest(token))
        return token


class ApiToken(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=200, blank=True)
    prefix = models.CharField(max_length=10, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, editable=False)

    objects = ApiTokenManager()

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix}…)" if self.name else f"{self.prefix}…"
