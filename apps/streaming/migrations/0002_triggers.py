import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations

from apps.streaming.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    # One table per transaction: holding several tables' locks at once could deadlock with live writes.
    atomic = False

    dependencies = [("streaming", "0001_initial")]

    operations = [
        WithoutBlockingWrites(
            [
                pgtrigger.migrations.AddTrigger(
                    model_name="projectedconversation",
                    trigger=pgtrigger.compiler.Trigger(
                        name="open_feed",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM feed_lock_v1(NEW.id); RETURN NULL;",
                            hash="81c14fb7fbf87494eee7a3378dde0ca0c10384ae",
                            operation="INSERT",
                            pgid="pgtrigger_open_feed_f20cd",
                            table="conversations_conversation",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="projectedconversation",
                    trigger=pgtrigger.compiler.Trigger(
                        name="drop_feed",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM feed_drop_v1(OLD.id, OLD.connector_id, OLD.key); RETURN NULL;",
                            hash="952a709fb4ce374135a074be045cb2af063daaf2",
                            operation="DELETE",
                            pgid="pgtrigger_drop_feed_6cbd2",
                            table="conversations_conversation",
                            when="AFTER",
                        ),
                    ),
                ),
            ]
        ),
        WithoutBlockingWrites(
            [
                pgtrigger.migrations.AddTrigger(
                    model_name="projectedmessage",
                    trigger=pgtrigger.compiler.Trigger(
                        name="add_message",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM feed_put_message_v1(NEW.conversation_id, NEW.id); RETURN NULL;",
                            hash="ed820e10869830377895babeac7568c591bf11fa",
                            operation="INSERT",
                            pgid="pgtrigger_add_message_f97f8",
                            table="conversations_message",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="projectedmessage",
                    trigger=pgtrigger.compiler.Trigger(
                        name="edit_message",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (NOT ((OLD.conversation_id, OLD.kind, OLD.key, OLD.created_at) IS DISTINCT FROM (NEW.conversation_id, NEW.kind, NEW.key, NEW.created_at)))",
                            func="PERFORM feed_put_message_v1(NEW.conversation_id, NEW.id); RETURN NULL;",
                            hash="9c2f90bc222a5442bc5295aad5d94639c525bc46",
                            operation="UPDATE",
                            pgid="pgtrigger_edit_message_ac607",
                            table="conversations_message",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="projectedmessage",
                    trigger=pgtrigger.compiler.Trigger(
                        name="move_message",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN ((OLD.conversation_id, OLD.kind, OLD.key, OLD.created_at) IS DISTINCT FROM (NEW.conversation_id, NEW.kind, NEW.key, NEW.created_at))",
                            func="PERFORM feeds_rebuild_v1(ARRAY[OLD.conversation_id, NEW.conversation_id]); RETURN NULL;",
                            hash="adad67dea35cbb17229cfb6fafe735c5a2340d56",
                            operation="UPDATE",
                            pgid="pgtrigger_move_message_71ed5",
                            table="conversations_message",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="projectedmessage",
                    trigger=pgtrigger.compiler.Trigger(
                        name="remove_message",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM feed_remove_message_v1(OLD.conversation_id, OLD.kind || ':' || OLD.key); RETURN NULL;",
                            hash="609a3db4209530782b0581718469d60efdfcb4da",
                            operation="DELETE",
                            pgid="pgtrigger_remove_message_53d3b",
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
                    model_name="projectedrun",
                    trigger=pgtrigger.compiler.Trigger(
                        name="add_run",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM feed_put_run_v1(NEW.conversation_id, NEW.id); RETURN NULL;",
                            hash="5cbbc94e92bd7fdd58a587c07dd61e99e5954459",
                            operation="INSERT",
                            pgid="pgtrigger_add_run_cce08",
                            table="conversations_run",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="projectedrun",
                    trigger=pgtrigger.compiler.Trigger(
                        name="edit_run",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN ((OLD.status, OLD.error) IS DISTINCT FROM (NEW.status, NEW.error) AND NOT ((OLD.conversation_id, OLD.question_id, OLD.number) IS DISTINCT FROM (NEW.conversation_id, NEW.question_id, NEW.number)))",
                            func="PERFORM feed_put_run_v1(NEW.conversation_id, NEW.id); RETURN NULL;",
                            hash="54b4dd5eace79994710c7a54a103b86f61839b20",
                            operation="UPDATE",
                            pgid="pgtrigger_edit_run_3c49a",
                            table="conversations_run",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="projectedrun",
                    trigger=pgtrigger.compiler.Trigger(
                        name="move_run",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN ((OLD.conversation_id, OLD.question_id, OLD.number) IS DISTINCT FROM (NEW.conversation_id, NEW.question_id, NEW.number))",
                            func="PERFORM feeds_rebuild_v1(ARRAY[OLD.conversation_id, NEW.conversation_id]); RETURN NULL;",
                            hash="1c1115c768ddf6369606a36c1736fb54b0873787",
                            operation="UPDATE",
                            pgid="pgtrigger_move_run_4479b",
                            table="conversations_run",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="projectedrun",
                    trigger=pgtrigger.compiler.Trigger(
                        name="remove_run",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM feed_remove_run_v1(OLD.conversation_id, OLD.id); RETURN NULL;",
                            hash="28939d64997b951685bc1db03bf76d9a65fd6115",
                            operation="DELETE",
                            pgid="pgtrigger_remove_run_b7a11",
                            table="conversations_run",
                            when="AFTER",
                        ),
                    ),
                ),
            ]
        ),
    ]
