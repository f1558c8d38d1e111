import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0003_confirmations"),
        ("runtime", "0002_toolcall_read_only"),
        ("tools", "0002_tool_policy"),
    ]

    operations = [
        migrations.CreateModel(
            name="AppContext",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="app_context",
                        serialize=False,
                        to="conversations.run",
                    ),
                ),
                ("value", models.JSONField()),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), db_index=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RemovedAttempt",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("agent_id", models.UUIDField()),
                ("model", models.CharField(max_length=100)),
                ("input_tokens", models.PositiveBigIntegerField(null=True)),
                ("output_tokens", models.PositiveBigIntegerField(null=True)),
                ("usage", models.JSONField(null=True)),
                ("started_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="RemovedCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("after_run_number", models.PositiveIntegerField()),
                ("tool", models.TextField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("reserved", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("refused", "Not run"),
                            ("unknown", "Outcome unknown"),
                        ],
                        max_length=10,
                    ),
                ),
            ],
            options={"ordering": ["after_run_number", "pk"]},
        ),
        migrations.AddField(
            model_name="removedattempt",
            name="conversation",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="removed_attempts",
                to="conversations.conversation",
            ),
        ),
        migrations.AddField(
            model_name="removedcall",
            name="conversation",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="removed_calls",
                to="conversations.conversation",
            ),
        ),
        migrations.AddIndex(
            model_name="removedattempt",
            index=models.Index(fields=["agent_id", "started_at"], name="removed_attempt_by_agent"),
        ),
        install_functions("apps.runtime", "confirmation_v1.sql"),
    ]
