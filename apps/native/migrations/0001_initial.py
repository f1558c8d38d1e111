import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("conversations", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Preview",
            fields=[
                ("attempt_id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("stopped", "Stopped"),
                            ("discarded", "To be removed"),
                            ("replaced", "Replaced by the answer"),
                            ("removed", "Removed"),
                            ("never_shown", "Never Shown"),
                            ("left", "May still be visible"),
                        ],
                        default="open",
                        max_length=20,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("message_id", models.TextField(blank=True)),
                ("updates", models.PositiveIntegerField(default=0)),
                ("text", models.TextField(blank=True)),
                ("unconfirmed", models.BooleanField(default=False)),
                ("reserved_text", models.TextField(blank=True)),
                ("busy_until", models.DateTimeField(null=True)),
                ("removal_tries", models.PositiveSmallIntegerField(default=0)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("updated_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="previews",
                        to="conversations.run",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
    ]
