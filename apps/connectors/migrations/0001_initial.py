import uuid

import django.db.models.deletion
from django.db import migrations, models

import apps.connectors.models
import formation.encryption
import formation.outbound


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Connector",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("generic", "Your own app"),
                            ("slack", "Slack"),
                            ("telegram", "Telegram"),
                            ("teams", "Microsoft Teams"),
                        ],
                        default="generic",
                        max_length=20,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "secret",
                    formation.encryption.EncryptedField(
                        default=apps.connectors.models.new_secret, editable=False
                    ),
                ),
                ("secret_version", models.PositiveIntegerField(default=1, editable=False)),
                ("credentials", formation.encryption.EncryptedField(default=dict, editable=False)),
                (
                    "webhook_url",
                    models.CharField(
                        blank=True,
                        help_text="Receives each reply, progress notice and failure as a signed POST.",
                        max_length=2000,
                        validators=[formation.outbound.validate_outbound_url],
                        verbose_name="webhook URL",
                    ),
                ),
                ("streaming_enabled", models.BooleanField(default=False, verbose_name="stream answers")),
                ("progress_enabled", models.BooleanField(default=True, verbose_name="post progress")),
                (
                    "streaming_scope",
                    models.CharField(
                        choices=[
                            ("direct", "Direct messages"),
                            ("chats", "Direct messages and group chats"),
                            ("all", "Everywhere"),
                        ],
                        default="all",
                        help_text="Where to stream and post progress.",
                        max_length=10,
                        verbose_name="scope",
                    ),
                ),
                (
                    "commands_enabled",
                    models.BooleanField(default=False, verbose_name="let readers stop answers"),
                ),
                (
                    "allowed_actors",
                    models.JSONField(
                        blank=True, default=list, validators=[apps.connectors.models.validate_allowed_actors]
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("removed_at", models.DateTimeField(editable=False, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="connectors",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "connection",
            },
        ),
        migrations.CreateModel(
            name="Listener",
            fields=[
                (
                    "connector",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="listener",
                        serialize=False,
                        to="connectors.connector",
                    ),
                ),
                ("holder", models.UUIDField()),
                ("held_until", models.DateTimeField()),
                ("error", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Cooldown",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("quota", models.TextField()),
                ("until", models.DateTimeField()),
                (
                    "connector",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cooldowns",
                        to="connectors.connector",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("connector", "quota"), name="one_cooldown_per_quota")
                ],
            },
        ),
    ]
