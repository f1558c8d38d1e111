import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("connectors", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="IgnoredMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("conversation_key", models.CharField(max_length=256)),
                ("message_id", models.CharField(max_length=256)),
                ("actor_id", models.CharField(max_length=256)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("actor_not_allowed", "The sender is not among the allowed people"),
                            ("agent_disabled", "The agent is disabled"),
                            ("no_text", "The message has no text"),
                            ("too_long", "The message is too long"),
                            ("too_many_queued", "Too many messages were waiting"),
                            ("feed_unavailable", "The conversation is revoked or may no longer be disclosed"),
                            ("conversation_unavailable", "The conversation belongs to someone else"),
                        ],
                        max_length=30,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), db_index=True),
                ),
                (
                    "connector",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ignored_messages",
                        to="connectors.connector",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("connector", "conversation_key", "message_id"), name="ignored_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ToldStranger",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor_id", models.CharField(max_length=256)),
                (
                    "connector",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("connector", "actor_id"), name="told_once")],
            },
        ),
    ]
