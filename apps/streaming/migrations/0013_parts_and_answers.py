import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations

from formation.sql import frozen_sql


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0021_parts_and_answers"),
        ("streaming", "0012_hints"),
    ]

    operations = [
        migrations.RunSQL([frozen_sql("apps.streaming", "0013_documents.sql")]),
        pgtrigger.migrations.RemoveTrigger(
            model_name="projectedinput",
            name="redact_input",
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedinput",
            trigger=pgtrigger.compiler.Trigger(
                name="redact_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (NEW.answerer = 'reader' AND ((OLD.request) IS DISTINCT FROM (NEW.request) OR OLD.response <> NEW.response))",
                    func="PERFORM journal_reset(ARRAY[NEW.conversation_id]); RETURN NULL;",
                    hash="7025fdb1d1e347cfd50fbd88368f39fbc29cccfb",
                    operation="UPDATE",
                    pgid="pgtrigger_redact_input_0843b",
                    table="conversations_input",
                    when="AFTER",
                ),
            ),
        ),
    ]
