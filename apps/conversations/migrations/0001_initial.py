import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

from formation.sql import install_functions


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("connectors", "0001_initial"),
        ("tools", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("key", models.CharField(max_length=256)),
                (
                    "audience",
                    models.CharField(choices=[("private", "Private"), ("shared", "Shared")], max_length=10),
                ),
                ("actor_id", models.CharField(blank=True, max_length=256)),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("direct", "Direct messages"),
                            ("chats", "Direct messages and group chats"),
                            ("all", "Everywhere"),
                        ],
                        default="direct",
                        max_length=10,
                    ),
                ),
                ("revoked", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("updated_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "connector",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="conversations",
                        to="connectors.connector",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("message", "Incoming"), ("reply", "Reply"), ("progress", "Progress")],
                        max_length=10,
                    ),
                ),
                ("key", models.CharField(max_length=256)),
                ("actor_id", models.CharField(max_length=256)),
                ("actor_name", models.CharField(max_length=256)),
                ("text", models.TextField()),
                (
                    "format",
                    models.CharField(
                        choices=[("plain", "Plain"), ("markdown", "Markdown")], default="plain", max_length=10
                    ),
                ),
                ("address", models.JSONField(db_default={}, default=dict)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="conversations.conversation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Provenance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="provenance",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="uses",
                        to="tools.toolsource",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("waiting_input", "Waiting for approval"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=20,
                    ),
                ),
                (
                    "error",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("provider_error", "The model's provider failed or refused the request."),
                            ("truncated", "The model's answer was cut short."),
                            ("invalid_reply", "The model's reply failed validation twice."),
                            ("disclosure_denied", "The answer may not be shown to this audience."),
                            ("step_limit", "The agent used all its inferences without answering."),
                            ("internal", "Formation could not finish the run."),
                        ],
                        max_length=20,
                    ),
                ),
                ("generation", models.PositiveIntegerField(db_default=0, default=0)),
                ("step", models.PositiveIntegerField(db_default=0, default=0)),
                ("step_execution", models.PositiveIntegerField(db_default=0, default=0)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("first_word_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="agents.agent",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "question",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answering_run",
                        to="conversations.message",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="message",
            name="run",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="conversations.run",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["updated_at"], name="conversation_recent"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["created_at"], name="conversation_newest"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["actor_id"], name="conversation_by_actor"),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(fields=("connector", "key"), name="one_conversation_per_key"),
        ),
        migrations.AddConstraint(
            model_name="provenance",
            constraint=models.UniqueConstraint(fields=("conversation", "source"), name="one_use_per_source"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status__in", ["queued", "running", "waiting_input"])),
                fields=["conversation", "number"],
                name="run_line",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "created_at"], name="run_by_agent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["created_at"], name="run_recent"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("conversation", "number"), name="one_run_per_number"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["running", "waiting_input"])),
                fields=("conversation",),
                name="one_active_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(
                fields=("conversation", "kind", "key"), name="one_message_per_key"
            ),
        ),
        install_functions("apps.conversations", "disclosure_v1.sql"),
    ]
