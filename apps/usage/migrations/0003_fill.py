from django.db import migrations

from formation.sql import install_functions

DAYS = """
    SELECT agent_id, (created_at AT TIME ZONE 'UTC')::date FROM conversations_run
    UNION SELECT agent_id, (started_at AT TIME ZONE 'UTC')::date FROM runtime_removedattempt
"""


def fill(apps, schema_editor):
    with schema_editor.connection.cursor() as cursor:
        cursor.execute(DAYS)
        for agent_and_day in cursor.fetchall():
            cursor.execute("SELECT usage_fill_v1(%s, %s)", agent_and_day)


class Migration(migrations.Migration):
    # Each day of each agent commits by itself, and a second try gives the same figures.
    atomic = False

    dependencies = [("runtime", "0007_usage"), ("usage", "0002_triggers")]

    operations = [
        migrations.RunPython(fill, migrations.RunPython.noop),
        # Last, because a fold beside the fill could keep rows that the fill replaces.
        install_functions("apps.usage", "folding_v1.sql"),
    ]
