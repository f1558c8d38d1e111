import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations

from formation.database.operations import WithoutBlockingWrites
from formation.sql import install_functions


class Migration(migrations.Migration):
    # One table per transaction: holding several tables' locks at once could deadlock with live writes.
    atomic = False

    dependencies = [("runtime", "0006_stream_code"), ("usage", "0002_triggers")]

    operations = [
        install_functions("apps.runtime", "usage_v1.sql"),
        WithoutBlockingWrites(
            [
                pgtrigger.migrations.AddTrigger(
                    model_name="attempt",
                    trigger=pgtrigger.compiler.Trigger(
                        name="count_attempt",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM usage_count_attempt_v1(NULL, NEW); RETURN NULL;",
                            hash="e21a6b9dd86670fd167051c99324453be73dfa9a",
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
                            condition="WHEN (ROW(OLD.input_tokens, OLD.output_tokens) IS DISTINCT FROM ROW(NEW.input_tokens, NEW.output_tokens))",
                            func="PERFORM usage_count_attempt_v1(OLD, NEW); RETURN NULL;",
                            hash="78a9df71d7d2de8b01ef4459d1d4e60929e782c1",
                            operation="UPDATE",
                            pgid="pgtrigger_count_tokens_0ea81",
                            table="runtime_attempt",
                            when="AFTER",
                        ),
                    ),
                ),
            ]
        ),
        WithoutBlockingWrites(
            [
                pgtrigger.migrations.AddTrigger(
                    model_name="removedattempt",
                    trigger=pgtrigger.compiler.Trigger(
                        name="count_tokens",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.input_tokens, OLD.output_tokens) IS DISTINCT FROM ROW(NEW.input_tokens, NEW.output_tokens))",
                            func="PERFORM usage_count_removed_v1(OLD, NEW); RETURN NULL;",
                            hash="d0856deced3ed86619dad0d69940e6c3677de071",
                            operation="UPDATE",
                            pgid="pgtrigger_count_tokens_4e360",
                            table="runtime_removedattempt",
                            when="AFTER",
                        ),
                    ),
                ),
            ]
        ),
    ]
