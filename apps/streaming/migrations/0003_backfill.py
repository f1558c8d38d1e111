from uuid import UUID

from django.db import migrations

BATCH = 100


def project_existing(apps, schema_editor):
    last = UUID(int=0)
    with schema_editor.connection.cursor() as cursor:
        while True:
            cursor.execute(
                "SELECT id FROM conversations_conversation WHERE id > %s ORDER BY id LIMIT %s", [last, BATCH]
            )
            batch = [row[0] for row in cursor.fetchall()]
            if not batch:
                return
            cursor.execute("SELECT feeds_rebuild_v1(ARRAY(SELECT feeds_disagreeing_v1(%s)))", [batch])
            last = batch[-1]


class Migration(migrations.Migration):
    # Each batch commits by itself, so live writes wait for one batch at most.
    atomic = False

    dependencies = [("streaming", "0002_triggers")]

    operations = [migrations.RunPython(project_existing, migrations.RunPython.noop)]
