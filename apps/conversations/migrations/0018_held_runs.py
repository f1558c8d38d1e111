import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0017_parts"),
    ]

    operations = [
        install_functions("apps.conversations", "0018_transcript.sql"),
        migrations.AddField(
            model_name="run",
            name="held_until",
            field=models.DateTimeField(null=True),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="message",
            trigger=pgtrigger.compiler.Trigger(
                name="grow_transcript",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM transcript_grown(conversation_id, max(position)) FROM added WHERE attempt_id IS NULL GROUP BY conversation_id; RETURN NULL;",
                    hash="0747fabfffc92bb5e2fa02214ebd1dfe57d9a80f",
                    level="STATEMENT",
                    operation="INSERT",
                    pgid="pgtrigger_grow_transcript_771a8",
                    referencing="REFERENCING NEW TABLE AS added ",
                    table="conversations_message",
                    when="AFTER",
                ),
            ),
        ),
    ]
