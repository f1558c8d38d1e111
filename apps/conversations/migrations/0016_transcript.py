import uuid

import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models
from django.db.models.functions import Now

from formation.sql import drop_functions


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0015_private_list"),
        ("streaming", "0008_remove_triggers"),
        ("usage", "0003_fill"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger("conversation", "drop_files"),
        pgtrigger.migrations.RemoveTrigger("message", "release_files"),
        drop_functions("apps.conversations", "attachments_v1.sql", "disclosure_v1.sql", "listing_v1.sql"),
        *(
            migrations.RemoveIndex("message", name)
            for name in ("message_by_actor", "message_with_thread", "message_with_files")
        ),
        migrations.AddField("conversation", "last_position", models.IntegerField(default=0, db_default=0)),
        migrations.AddField("message", "position", models.IntegerField(default=0), preserve_default=False),
        migrations.AddField(
            "message",
            "role",
            models.CharField(max_length=10, choices=[("user", "User"), ("agent", "Agent")], default=""),
            preserve_default=False,
        ),
        migrations.AddField(
            "message", "belongs_to", models.CharField(max_length=256, default=""), preserve_default=False
        ),
        migrations.AddField("message", "parts", models.JSONField(default=list, db_default=[])),
        migrations.AddField("message", "pending", models.JSONField(default=list, db_default=[])),
        migrations.AddField("message", "removed", models.BooleanField(default=False, db_default=False)),
        migrations.AddField("message", "attempt_id", models.UUIDField(null=True)),
        migrations.AddField("run", "replaced", models.BooleanField(default=False, db_default=False)),
        migrations.AddField("run", "waiting_since", models.DateTimeField(null=True)),
        migrations.CreateModel(
            "ErasedMessage",
            [
                ("digest", models.UUIDField(primary_key=True, serialize=False)),
                ("erased_at", models.DateTimeField(db_default=Now(), db_index=True)),
            ],
            options={"default_permissions": ()},
        ),
        migrations.CreateModel(
            "Input",
            [
                (
                    "id",
                    models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False, serialize=False),
                ),
                (
                    "conversation",
                    models.ForeignKey("conversations.conversation", models.CASCADE, related_name="inputs"),
                ),
                ("run", models.ForeignKey("conversations.run", models.CASCADE, related_name="inputs")),
                ("call_id", models.UUIDField()),
                (
                    "kind",
                    models.CharField(
                        max_length=20, choices=[("confirmation", "Confirmation"), ("approval", "Approval")]
                    ),
                ),
                (
                    "answerer",
                    models.CharField(max_length=10, choices=[("reader", "Reader"), ("operator", "Operator")]),
                ),
                ("request", models.JSONField()),
                ("response", models.JSONField(null=True)),
                (
                    "status",
                    models.CharField(
                        max_length=10,
                        default="pending",
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("denied", "Denied"),
                            ("expired", "Expired"),
                        ],
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=Now())),
                ("expires_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField(null=True)),
                (
                    "decided_by",
                    models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"),
                ),
            ],
            options={"ordering": ["created_at"]},
        ),
    ]
