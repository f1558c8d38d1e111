import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [("runtime", "0010_transcript")]

    operations = [
        migrations.RemoveField("turn", "tools"),
        migrations.DeleteModel("RemovedAttempt"),
        migrations.DeleteModel("RemovedCall"),
        migrations.DeleteModel("Approval"),
        migrations.CreateModel(
            "Approval",
            [],
            options={"proxy": True, "indexes": [], "constraints": []},
            bases=("conversations.input",),
        ),
        install_functions("apps.runtime", "0011_functions.sql"),
        pgtrigger.migrations.AddTrigger(
            model_name="attempt",
            trigger=pgtrigger.compiler.Trigger(
                name="count_attempt",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM usage_count_attempt(NULL, NEW); RETURN NULL;",
                    hash="d66f854051feb28a86cf15ecc3b4284a3dbd728a",
                    operation="INSERT",
                    pgid="pgtrigger_count_attempt_1736b",
                    table="runtime_attempt",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="attempt",
            trigger=pgtrigger.compiler.Trigger(
                name="count_tokens",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN ((OLD.input_tokens, OLD.output_tokens) IS DISTINCT FROM (NEW.input_tokens, NEW.output_tokens))",
                    func="PERFORM usage_count_attempt(OLD, NEW); RETURN NULL;",
                    hash="2f9f016ffc49c9a6dcfade0a7efb6ba16ee13b91",
                    operation="UPDATE",
                    pgid="pgtrigger_count_tokens_0ea81",
                    table="runtime_attempt",
                    when="AFTER",
                ),
            ),
        ),
    ]
