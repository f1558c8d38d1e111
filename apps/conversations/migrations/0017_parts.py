import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0016_transcript"),
        ("runtime", "0011_inputs"),
        ("tools", "0006_functions"),
    ]

    operations = [
        *(migrations.RemoveField("message", name) for name in ("files", "thread", "album")),
        migrations.DeleteModel("RemovedMessage"),
        migrations.DeleteModel("Confirmation"),
        install_functions("apps.conversations", "0017_functions.sql"),
        migrations.AlterField(
            model_name="message",
            name="kind",
            field=models.CharField(
                choices=[
                    ("message", "Incoming"),
                    ("reply", "Reply"),
                    ("progress", "Progress"),
                    ("notice", "Notice"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="error_reason",
            field=models.CharField(
                blank=True,
                choices=[
                    ("context_overflow", "The message is too long for the model."),
                    ("agent_too_large", "The agent's instructions and tools do not fit the model."),
                    ("content_filtered", "The provider's content filter refused the message or the answer."),
                ],
                db_default="",
                default="",
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="input",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["expires_at"], name="input_pending"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["conversation", "position"], name="message_order"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("run", None)), fields=["belongs_to"], name="message_by_actor"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("parts", []), _negated=True),
                fields=["conversation"],
                name="message_with_parts",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("parts__contains", [{"type": "aside"}])),
                fields=["conversation"],
                name="message_with_aside",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="conversation",
            trigger=pgtrigger.compiler.Trigger(
                name="drop_files",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM attachments_drop(OLD.connector_id, OLD.key); RETURN NULL;",
                    hash="c3a168f313b92c002c9e6b8546e7bc52f056048b",
                    operation="DELETE",
                    pgid="pgtrigger_drop_files_b91fa",
                    table="conversations_conversation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="message",
            trigger=pgtrigger.compiler.Trigger(
                name="release_files",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (OLD.parts <> '[]')",
                    func="PERFORM attachments_release(OLD.conversation_id, OLD.parts); RETURN NULL;",
                    hash="10710d05a7c730bbe58eb423f0a847c78b65902c",
                    operation="DELETE",
                    pgid="pgtrigger_release_files_217b6",
                    table="conversations_message",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="message",
            trigger=pgtrigger.compiler.Trigger(
                name="release_removed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (NEW.removed AND OLD.parts <> '[]')",
                    func="PERFORM attachments_release(OLD.conversation_id, OLD.parts); RETURN NULL;",
                    hash="48a7a79db8a10481e3129ebe0d08c575638f78d0",
                    operation="UPDATE",
                    pgid="pgtrigger_release_removed_c948b",
                    table="conversations_message",
                    when="AFTER",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="input",
            constraint=models.UniqueConstraint(fields=("call_id", "kind"), name="one_input_per_kind"),
        ),
    ]
