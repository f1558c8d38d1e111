from django.db import migrations

from formation.sql import frozen_sql


class Migration(migrations.Migration):
    dependencies = [("streaming", "0011_draft_open_fenced")]

    operations = [
        migrations.RunSQL(
            [frozen_sql("apps.streaming", "0012_hints.sql")], "DROP PROCEDURE drafts_append_and_hint"
        )
    ]
