import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations

from formation.sql import frozen_sql


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0019_handover"),
        ("streaming", "0009_triggers"),
    ]

    operations = [
        migrations.RunSQL([frozen_sql("apps.streaming", "0010_handover.sql")]),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedconversation",
            trigger=pgtrigger.compiler.Trigger(
                name="pause_feed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN ((OLD.paused_at IS NULL) IS DISTINCT FROM (NEW.paused_at IS NULL))",
                    func="PERFORM feed_put_conversation(NEW.id, NEW.paused_at IS NOT NULL); RETURN NULL;",
                    hash="72a4ca48bc819142c4038d33c54a0951ce125ddc",
                    operation="UPDATE",
                    pgid="pgtrigger_pause_feed_75bcd",
                    table="conversations_conversation",
                    when="AFTER",
                ),
            ),
        ),
    ]
