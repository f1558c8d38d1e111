import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations

from formation.sql import drop_functions, install_functions


class Migration(migrations.Migration):
    dependencies = [("usage", "0004_budget_charge"), ("runtime", "0009_tool_lists")]

    operations = [
        drop_functions("apps.usage", "folding_v1.sql", "runs_v1.sql"),
        install_functions("apps.usage", "0005_functions.sql"),
        pgtrigger.migrations.RemoveTrigger(
            model_name="countedrun",
            name="count_run",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="countedrun",
            name="recount_run",
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="countedrun",
            trigger=pgtrigger.compiler.Trigger(
                name="count_run",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM usage_count_run(NEW, 1); RETURN NULL;",
                    hash="dd4deb3397172b3652215d95a5d590190c993e01",
                    operation="INSERT",
                    pgid="pgtrigger_count_run_4f4a9",
                    table="conversations_run",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="countedrun",
            trigger=pgtrigger.compiler.Trigger(
                name="recount_run",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN ((OLD.created_at, OLD.first_word_at, OLD.status = 'failed') IS DISTINCT FROM (NEW.created_at, NEW.first_word_at, NEW.status = 'failed'))",
                    func="PERFORM usage_count_run(OLD, -1), usage_count_run(NEW, 1); RETURN NULL;",
                    hash="245deb3eb4b4474792c9af6aeb01cb44af5aaa1e",
                    operation="UPDATE",
                    pgid="pgtrigger_recount_run_aa787",
                    table="conversations_run",
                    when="AFTER",
                ),
            ),
        ),
    ]
