import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

from formation.sql import install_functions

# inputs_v1.sql puts functions that also cover inputs under the old names.
WRAPPED = {
    "feeds_rebuild_v1": "transcripts_rebuild_v1",
    "feeds_disagreeing_v1": "transcripts_disagreeing_v1",
    "feed_drop_v1": "transcript_drop_v1",
}


class Migration(migrations.Migration):
    dependencies = [("conversations", "0004_titles_and_ratings"), ("streaming", "0004_failure_documents")]

    operations = [
        migrations.CreateModel(
            name="FeedInput",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "conversation_id",
                        "input_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("conversation_id", models.UUIDField()),
                ("input_id", models.UUIDField()),
                ("run_id", models.UUIDField()),
                ("created_at", models.DateTimeField()),
                ("document", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="ProjectedConfirmation",
            fields=[],
            options={"proxy": True, "default_permissions": (), "indexes": [], "constraints": []},
            bases=("conversations.confirmation",),
        ),
        *(
            migrations.RunSQL(
                f"ALTER FUNCTION {old} RENAME TO {new}", f"ALTER FUNCTION {new} RENAME TO {old}"
            )
            for old, new in WRAPPED.items()
        ),
        install_functions("apps.streaming", "inputs_v1.sql"),
        install_functions("apps.streaming", "removal_v1.sql"),
        install_functions("apps.streaming", "documents_v3.sql", replacing=("documents_v2.sql",)),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedconfirmation",
            trigger=pgtrigger.compiler.Trigger(
                name="add_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM feed_put_input_v1(NEW.conversation_id, NEW.id); RETURN NULL;",
                    hash="d8cd1dda58fed42f437297ffe849eb169f6a14a2",
                    operation="INSERT",
                    pgid="pgtrigger_add_input_b2cb4",
                    table="conversations_confirmation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedconfirmation",
            trigger=pgtrigger.compiler.Trigger(
                name="edit_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (NOT ((OLD.conversation_id, OLD.id, OLD.run_id, OLD.created_at) IS DISTINCT FROM (NEW.conversation_id, NEW.id, NEW.run_id, NEW.created_at)))",
                    func="PERFORM feed_put_input_v1(NEW.conversation_id, NEW.id); RETURN NULL;",
                    hash="287e5d1174ee434a148a52d7aee2e734c102f947",
                    operation="UPDATE",
                    pgid="pgtrigger_edit_input_6f8cf",
                    table="conversations_confirmation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedconfirmation",
            trigger=pgtrigger.compiler.Trigger(
                name="move_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN ((OLD.conversation_id, OLD.id, OLD.run_id, OLD.created_at) IS DISTINCT FROM (NEW.conversation_id, NEW.id, NEW.run_id, NEW.created_at))",
                    func="PERFORM feeds_rebuild_v1(ARRAY[OLD.conversation_id, NEW.conversation_id]); RETURN NULL;",
                    hash="e28f94b07e939af34067ac5fbe153142db404c84",
                    operation="UPDATE",
                    pgid="pgtrigger_move_input_3deb8",
                    table="conversations_confirmation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedconfirmation",
            trigger=pgtrigger.compiler.Trigger(
                name="redact_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN ((OLD.arguments) IS DISTINCT FROM (NEW.arguments))",
                    func="PERFORM journal_reset_v1(ARRAY[NEW.conversation_id]); RETURN NULL;",
                    hash="c3ee6541e24d51787be94efed86cd83a627b2aa5",
                    operation="UPDATE",
                    pgid="pgtrigger_redact_input_437eb",
                    table="conversations_confirmation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedconfirmation",
            trigger=pgtrigger.compiler.Trigger(
                name="remove_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM feed_remove_input_v1(OLD.conversation_id, OLD.id); RETURN NULL;",
                    hash="85451ccc3306968f598ae73a473ac9691849fba2",
                    operation="DELETE",
                    pgid="pgtrigger_remove_input_cd468",
                    table="conversations_confirmation",
                    when="AFTER",
                ),
            ),
        ),
        migrations.RunSQL(
            "INSERT INTO streaming_feedinput (conversation_id, input_id, run_id, created_at, document) "
            "SELECT * FROM canonical_inputs_v1()",
            migrations.RunSQL.noop,
        ),
    ]
