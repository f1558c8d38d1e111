import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [
        ("connectors", "0004_stream_code"),
        ("conversations", "0008_message_by_actor"),
    ]

    operations = [
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("conversation_key", models.CharField(max_length=256)),
                ("actor_id", models.CharField(max_length=256)),
                ("name", models.CharField(max_length=255)),
                ("media_type", models.CharField(max_length=40)),
                ("encoding", models.CharField(blank=True, max_length=20)),
                ("characters", models.PositiveIntegerField()),
                ("size", models.PositiveIntegerField()),
                ("data", models.BinaryField()),
                ("named", models.BooleanField(db_default=False)),
                ("uploaded_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="attachment",
            name="connector",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="connectors.connector",
            ),
        ),
        migrations.AddIndex(
            model_name="attachment",
            index=models.Index(fields=["connector", "conversation_key"], name="attachment_by_conversation"),
        ),
        migrations.AddIndex(
            model_name="attachment",
            index=models.Index(
                condition=models.Q(("named", False)),
                fields=["connector", "actor_id"],
                name="attachment_unsent",
            ),
        ),
        # Uncompressed, so that a piece of a file can be read without the rest.
        migrations.RunSQL(
            "ALTER TABLE conversations_attachment ALTER data SET STORAGE EXTERNAL", migrations.RunSQL.noop
        ),
        install_functions("apps.conversations", "attachments_v1.sql"),
    ]
