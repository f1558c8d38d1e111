from django.db import migrations

from formation.sql import frozen_sql


class Migration(migrations.Migration):
    """Moves the data of several apps, in one transaction. Those before it add columns, and those after it drop the old."""

    dependencies = [
        ("runtime", "0009_tool_lists"),
        ("chats", "0001_initial"),
        ("delivery", "0005_without_a_run"),
    ]

    operations = [
        migrations.RunSQL([frozen_sql("apps.runtime", "0010_transcript.sql")]),
    ]
