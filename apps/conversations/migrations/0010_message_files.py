import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

from formation.database.operations import AddIndexBesideWrites, CascadeInDatabase, WithoutBlockingWrites


class Migration(migrations.Migration):
    # One table per transaction: holding several tables' locks at once could deadlock with live writes.
    atomic = False

    dependencies = [("conversations", "0009_files")]

    operations = [
        CascadeInDatabase("attachment", "connector"),
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="message",
                    name="files",
                    field=models.JSONField(db_default=[], default=list),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="message",
                    trigger=pgtrigger.compiler.Trigger(
                        name="release_files",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.files <> '[]')",
                            func="PERFORM attachments_release_v1(OLD.conversation_id, OLD.files); RETURN NULL;",
                            hash="ed390fdf3308df42c554d5c6c7e1024217c36e12",
                            operation="DELETE",
                            pgid="pgtrigger_release_files_217b6",
                            table="conversations_message",
                            when="AFTER",
                        ),
                    ),
                ),
            ]
        ),
        WithoutBlockingWrites(
            [
                pgtrigger.migrations.AddTrigger(
                    model_name="conversation",
                    trigger=pgtrigger.compiler.Trigger(
                        name="drop_files",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM attachments_drop_v1(OLD.connector_id, OLD.key); RETURN NULL;",
                            hash="738ae3e373a77bff952a8b7e1cc61cd89032795e",
                            operation="DELETE",
                            pgid="pgtrigger_drop_files_b91fa",
                            table="conversations_conversation",
                            when="AFTER",
                        ),
                    ),
                ),
            ]
        ),
        AddIndexBesideWrites(
            model_name="message",
            index=models.Index(
                condition=models.Q(("files", []), _negated=True),
                fields=["conversation"],
                name="message_with_files",
            ),
        ),
    ]
