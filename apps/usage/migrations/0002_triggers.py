import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations

from formation.database.operations import CascadeInDatabase, WithoutBlockingWrites


class Migration(migrations.Migration):
    # One table per transaction: holding several tables' locks at once could deadlock with live writes.
    atomic = False

    dependencies = [("usage", "0001_initial")]

    operations = [
        CascadeInDatabase("dailyruns", "agent"),
        CascadeInDatabase("dailyusage", "agent"),
        WithoutBlockingWrites(
            [
                pgtrigger.migrations.AddTrigger(
                    model_name="countedrun",
                    trigger=pgtrigger.compiler.Trigger(
                        name="count_run",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM usage_count_run_v1(NEW, 1); RETURN NULL;",
                            hash="7e64c8044f7844ea1f75a8cc41d7904484342b87",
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
                            condition="WHEN (ROW(OLD.created_at, OLD.first_word_at, OLD.status = 'failed') IS DISTINCT FROM ROW(NEW.created_at, NEW.first_word_at, NEW.status = 'failed'))",
                            func="PERFORM usage_count_run_v1(OLD, -1), usage_count_run_v1(NEW, 1); RETURN NULL;",
                            hash="728c51398f1b6eca82e4e61cd3d2509c654473bd",
                            operation="UPDATE",
                            pgid="pgtrigger_recount_run_aa787",
                            table="conversations_run",
                            when="AFTER",
                        ),
                    ),
                ),
            ]
        ),
    ]
