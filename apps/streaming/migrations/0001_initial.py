from django.db import migrations, models

from formation.sql import install_functions


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("conversations", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Draft",
            fields=[
                ("conversation_id", models.UUIDField(primary_key=True, serialize=False)),
                ("run_id", models.UUIDField()),
                ("attempt_id", models.UUIDField()),
                ("message_id", models.TextField()),
                ("length", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="DraftChunk",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "attempt_id", "start", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("attempt_id", models.UUIDField()),
                ("start", models.IntegerField()),
                ("text", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "conversation_id",
                        "sequence",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("conversation_id", models.UUIDField()),
                ("sequence", models.BigIntegerField()),
                ("event_id", models.UUIDField()),
                ("data", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Feed",
            fields=[
                ("conversation_id", models.UUIDField(primary_key=True, serialize=False)),
                ("head", models.BigIntegerField()),
                ("floor", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Watermark",
            fields=[
                ("digest", models.BinaryField(primary_key=True, serialize=False)),
                ("sequence", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="ProjectedConversation",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("conversations.conversation",),
        ),
        migrations.CreateModel(
            name="ProjectedMessage",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("conversations.message",),
        ),
        migrations.CreateModel(
            name="ProjectedRun",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("conversations.run",),
        ),
        migrations.CreateModel(
            name="FeedMessage",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "conversation_id",
                        "message_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("conversation_id", models.UUIDField()),
                ("message_id", models.TextField()),
                ("position", models.BigIntegerField()),
                ("document", models.JSONField()),
            ],
            options={
                "indexes": [models.Index(fields=["conversation_id", "position"], name="feed_message_order")],
            },
        ),
        migrations.CreateModel(
            name="FeedRun",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "conversation_id",
                        "run_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("conversation_id", models.UUIDField()),
                ("run_id", models.UUIDField()),
                ("number", models.PositiveIntegerField()),
                ("message_id", models.TextField()),
                ("finished", models.BooleanField()),
                ("document", models.JSONField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["conversation_id", "message_id"], name="feed_run_by_message"),
                    models.Index(
                        condition=models.Q(("finished", False)),
                        fields=["conversation_id"],
                        name="feed_run_unfinished",
                    ),
                ],
            },
        ),
        install_functions("apps.streaming", "journal_v1.sql"),
        install_functions("apps.streaming", "documents_v1.sql"),
        install_functions("apps.streaming", "drafts_v1.sql"),
        install_functions("apps.streaming", "projection_v1.sql"),
        install_functions("apps.streaming", "rebuild_v1.sql"),
        install_functions("apps.streaming", "reading_v1.sql"),
    ]
