import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connectors", "0005_max_unfinished_per_actor"),
        ("conversations", "0018_held_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="handover",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="conversations.message",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="paused_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="dated_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="message",
            name="kind",
            field=models.CharField(
                choices=[
                    ("message", "Incoming"),
                    ("reply", "Reply"),
                    ("progress", "Progress"),
                    ("notice", "Notice"),
                    ("handover", "Handover"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="message",
            name="role",
            field=models.CharField(
                choices=[("user", "User"), ("agent", "Agent"), ("staff", "Staff"), ("app", "App")],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("paused_at", None), _negated=True),
                fields=["connector"],
                name="conversation_paused",
            ),
        ),
    ]
