import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations

from formation.database.operations import CascadeInDatabase, WithoutBlockingWrites


class Migration(migrations.Migration):
    # One table per transaction: holding several tables' locks at once could deadlock with live writes.
    atomic = False

    dependencies = [("runtime", "0003_context_and_removals")]

    operations = [
        CascadeInDatabase("appcontext", "run"),
        CascadeInDatabase("removedattempt", "conversation"),
        CascadeInDatabase("removedcall", "conversation"),
        WithoutBlockingWrites(
            [
                pgtrigger.migrations.AddTrigger(
                    model_name="toolcall",
                    trigger=pgtrigger.compiler.Trigger(
                        name="confirm_first",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (NEW.\"status\" = 'reserved' AND OLD.\"status\" = 'pending')",
                            func="PERFORM call_check_confirmed_v1(NEW.id, NEW.source_id, NEW.tool); RETURN NEW;",
                            hash="ee0a8842c37a7db190a080fab6d4d18599638914",
                            operation="UPDATE",
                            pgid="pgtrigger_confirm_first_a9aec",
                            table="runtime_toolcall",
                            when="BEFORE",
                        ),
                    ),
                )
            ]
        ),
    ]
