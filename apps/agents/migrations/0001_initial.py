import uuid

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import apps.agents.models
import formation.encryption
import formation.outbound


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="LanguageModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="What agents call this model.",
                        max_length=100,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.:-]*\\Z", "Use letters, digits and the marks . : - _"
                            )
                        ],
                    ),
                ),
                (
                    "api",
                    models.CharField(
                        choices=[
                            ("chat_completions", "Chat Completions"),
                            ("responses", "Responses"),
                            ("openrouter", "OpenRouter"),
                        ],
                        default="chat_completions",
                        max_length=20,
                        verbose_name="API",
                    ),
                ),
                (
                    "base_url",
                    models.CharField(
                        help_text="Such as https://api.openai.com/v1",
                        max_length=2000,
                        validators=[formation.outbound.validate_http_url],
                        verbose_name="base URL",
                    ),
                ),
                (
                    "api_key",
                    formation.encryption.EncryptedField(blank=True, default="", verbose_name="API key"),
                ),
                ("model", models.CharField(help_text="The provider's name for it.", max_length=200)),
                (
                    "parameters",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="Extra fields for each request.",
                        validators=[apps.agents.models.validate_parameters],
                    ),
                ),
                (
                    "answer_mode",
                    models.CharField(
                        choices=[
                            ("no_tools", "Leave the tools out"),
                            ("tool_choice_none", 'Keep the tools, with tool_choice "none"'),
                            ("flatten", "Leave the tools out, and rewrite their history as text"),
                        ],
                        default="no_tools",
                        help_text="How the public answer is requested once tool work is over.",
                        max_length=20,
                    ),
                ),
                (
                    "starts_in_reasoning",
                    models.BooleanField(
                        default=False, help_text="Its output is reasoning until the first closing think tag."
                    ),
                ),
                (
                    "always_buffer",
                    models.BooleanField(default=False, help_text="Never stream this model's answers."),
                ),
                (
                    "allow_missing_finish_reason",
                    models.BooleanField(
                        default=False,
                        help_text="For servers that never send one. A cut answer then passes as whole.",
                    ),
                ),
                (
                    "history_budget",
                    models.PositiveIntegerField(
                        default=100000,
                        help_text="Characters of earlier exchanges to send. The oldest drop out first.",
                    ),
                ),
                (
                    "idle_timeout_seconds",
                    models.PositiveIntegerField(
                        default=120,
                        help_text="How long a streamed request may go without progress.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
                (
                    "total_timeout_seconds",
                    models.PositiveIntegerField(
                        default=600,
                        help_text="How long one request may take in all.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
            ],
            options={
                "verbose_name": "model",
            },
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                ("prefix", models.CharField(editable=False, max_length=10)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="api_tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "API token",
            },
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "slug",
                    models.SlugField(help_text="Its name in the operator API.", max_length=100, unique=True),
                ),
                ("name", models.CharField(help_text="What readers see.", max_length=200)),
                ("instructions", models.TextField(blank=True, max_length=100000)),
                (
                    "enabled",
                    models.BooleanField(
                        default=True,
                        help_text="Disabling it hides its conversations, and fails its unfinished runs.",
                    ),
                ),
                (
                    "reply_schema",
                    models.JSONField(
                        blank=True,
                        help_text="A JSON Schema that every reply must meet. Such replies never stream.",
                        null=True,
                        validators=[apps.agents.models.validate_reply_schema],
                    ),
                ),
                (
                    "max_inferences",
                    models.PositiveSmallIntegerField(
                        default=25,
                        help_text="How often one turn may ask the model, not counting retries.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                    ),
                ),
                (
                    "operators",
                    models.ManyToManyField(blank=True, related_name="agents", to=settings.AUTH_USER_MODEL),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agents",
                        to="agents.languagemodel",
                    ),
                ),
            ],
        ),
    ]
