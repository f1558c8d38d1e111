import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0006_fallback_and_budget"),
    ]

    operations = [
        migrations.AddField(
            model_name="languagemodel",
            name="learned",
            field=models.JSONField(db_default={}, default=dict, editable=False),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="languagemodel",
            trigger=pgtrigger.compiler.Trigger(
                name="forget_learned",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."api" IS DISTINCT FROM (NEW."api") OR OLD."base_url" IS DISTINCT FROM (NEW."base_url") OR OLD."model" IS DISTINCT FROM (NEW."model"))',
                    func="NEW.learned := '{}'; RETURN NEW;",
                    hash="d98c27d51b10ed2a48ffd03acbba15a47bbc8dc2",
                    operation="UPDATE",
                    pgid="pgtrigger_forget_learned_38c42",
                    table="agents_languagemodel",
                    when="BEFORE",
                ),
            ),
        ),
    ]
