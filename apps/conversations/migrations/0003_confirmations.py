import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0002_memory")]

    operations = [
        migrations.AlterField(
            model_name="run",
            name="status",
            field=models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("running", "Running"),
                    ("waiting_input", "Waiting for a decision"),
                    ("completed", "Completed"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                ],
                default="queued",
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="Confirmation",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("denied", "Denied"),
                            ("expired", "Expired"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("expires_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField(null=True)),
                ("call_id", models.UUIDField(unique=True)),
                ("tool", models.TextField()),
                ("title", models.TextField()),
                ("arguments", models.JSONField()),
            ],
            options={"ordering": ["created_at"]},
        ),
        migrations.CreateModel(
            name="RemovedMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=256)),
            ],
        ),
        migrations.AddField(
            model_name="confirmation",
            name="conversation",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="confirmations",
                to="conversations.conversation",
            ),
        ),
        migrations.AddField(
            model_name="confirmation",
            name="run",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="confirmations",
                to="conversations.run",
            ),
        ),
        migrations.AddField(
            model_name="removedmessage",
            name="conversation",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="removed_messages",
                to="conversations.conversation",
            ),
        ),
        migrations.AddConstraint(
            model_name="removedmessage",
            constraint=models.UniqueConstraint(fields=("conversation", "key"), name="one_removal_per_key"),
        ),
    ]
