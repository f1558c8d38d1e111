from django.db import migrations

BATCH_MESSAGES = 2000


def project_existing(apps, schema_editor):
    """Calls only versioned SQL, so that it does the same in every later release."""
    last = None
    with schema_editor.connection.cursor() as cursor:
        while True:
            cursor.execute("SELECT targets FROM feeds_batch_v1(%s, %s)", [last, BATCH_MESSAGES])
            [pending] = cursor.fetchone()
            if not pending:
                return
            last = pending[-1]
            while pending:
                cursor.execute("SELECT busy FROM feeds_repair_v1(%s)", [pending])
                [pending] = cursor.fetchone()


class Migration(migrations.Migration):
    # Each batch commits by itself, so a live write waits for one batch at most, and a second try keeps the work.
    atomic = False

    dependencies = [("streaming", "0002_triggers")]

    operations = [migrations.RunPython(project_existing, migrations.RunPython.noop)]
