import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [("streaming", "0008_remove_triggers"), ("conversations", "0017_parts")]

    operations = [
        migrations.CreateModel(
            "ProjectedInput",
            [],
            options={"proxy": True, "default_permissions": (), "indexes": [], "constraints": []},
            bases=("conversations.input",),
        ),
        install_functions("apps.streaming", "0009_functions.sql"),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedconversation",
            trigger=pgtrigger.compiler.Trigger(
                name="open_feed",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM feed_lock(NEW.id); RETURN NULL;",
                    hash="83fbdb970f38b52da73fe820bb60d6ed7a88a54b",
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
                    func="PERFORM feed_drop(OLD.id, OLD.connector_id, OLD.key); RETURN NULL;",
                    hash="0350113f8da917ba6e2d890594b1979e05665734",
                    operation="DELETE",
                    pgid="pgtrigger_drop_feed_6cbd2",
                    table="conversations_conversation",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedinput",
            trigger=pgtrigger.compiler.Trigger(
                name="add_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM feed_put_input(NEW.conversation_id, NEW.id); RETURN NULL;",
                    hash="01610459cf1922fdcafa3512764d3b5d5f1c0c9d",
                    operation="INSERT",
                    pgid="pgtrigger_add_input_c084d",
                    table="conversations_input",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedinput",
            trigger=pgtrigger.compiler.Trigger(
                name="edit_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (NOT ((OLD.conversation_id, OLD.id, OLD.run_id, OLD.created_at, OLD.answerer) IS DISTINCT FROM (NEW.conversation_id, NEW.id, NEW.run_id, NEW.created_at, NEW.answerer)))",
                    func="PERFORM feed_put_input(NEW.conversation_id, NEW.id); RETURN NULL;",
                    hash="6f90dcc2594e1fcde4c34db250cdf38d5846626c",
                    operation="UPDATE",
                    pgid="pgtrigger_edit_input_d659e",
                    table="conversations_input",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedinput",
            trigger=pgtrigger.compiler.Trigger(
                name="move_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN ((OLD.conversation_id, OLD.id, OLD.run_id, OLD.created_at, OLD.answerer) IS DISTINCT FROM (NEW.conversation_id, NEW.id, NEW.run_id, NEW.created_at, NEW.answerer))",
                    func="PERFORM feeds_rebuild(ARRAY[OLD.conversation_id, NEW.conversation_id]); RETURN NULL;",
                    hash="7a2823f2a3dc6732824c22b9d580d0156c215dbb",
                    operation="UPDATE",
                    pgid="pgtrigger_move_input_64772",
                    table="conversations_input",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedinput",
            trigger=pgtrigger.compiler.Trigger(
                name="redact_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (NEW.answerer = 'reader' AND (OLD.request) IS DISTINCT FROM (NEW.request))",
                    func="PERFORM journal_reset(ARRAY[NEW.conversation_id]); RETURN NULL;",
                    hash="66aec130d9923b2c3b18d3e53e61d217c35dbba8",
                    operation="UPDATE",
                    pgid="pgtrigger_redact_input_0843b",
                    table="conversations_input",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedinput",
            trigger=pgtrigger.compiler.Trigger(
                name="remove_input",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM feed_remove_input(OLD.conversation_id, OLD.id); RETURN NULL;",
                    hash="239bdd0dcf7d9b52e85a811259bf231db72302d9",
                    operation="DELETE",
                    pgid="pgtrigger_remove_input_2bf6f",
                    table="conversations_input",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedmessage",
            trigger=pgtrigger.compiler.Trigger(
                name="add_message",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM feed_put_message(NEW.conversation_id, NEW.id); RETURN NULL;",
                    hash="d4c17fd9fcbeb01fdb0437148075d314b5114f8c",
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
                    func="PERFORM feed_put_message(NEW.conversation_id, NEW.id); RETURN NULL;",
                    hash="fee63295387ebf4e042bf93140df7e8e696a0cca",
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
                    func="PERFORM feeds_rebuild(ARRAY[OLD.conversation_id, NEW.conversation_id]); RETURN NULL;",
                    hash="48a84cc5bb2e7edd65b13d5e79604e7a6b9d9cdf",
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
                    func="PERFORM feed_remove_message(OLD.conversation_id, OLD.kind || ':' || OLD.key); RETURN NULL;",
                    hash="8399ccb8c5643846c22201c017b4f3c90bf807a6",
                    operation="DELETE",
                    pgid="pgtrigger_remove_message_53d3b",
                    table="conversations_message",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="projectedrun",
            trigger=pgtrigger.compiler.Trigger(
                name="add_run",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="PERFORM feed_put_run(NEW.conversation_id, NEW.id); RETURN NULL;",
                    hash="ec696951f8908fd39e909f7865346487ca7cceb5",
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
                    condition="WHEN ((OLD.status, OLD.error, OLD.replaced) IS DISTINCT FROM (NEW.status, NEW.error, NEW.replaced) AND NOT ((OLD.conversation_id, OLD.question_id, OLD.number) IS DISTINCT FROM (NEW.conversation_id, NEW.question_id, NEW.number)))",
                    func="PERFORM feed_put_run(NEW.conversation_id, NEW.id); RETURN NULL;",
                    hash="7e76ef43f9fa37e517fa13311ac1f9c3156df428",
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
                    func="PERFORM feeds_rebuild(ARRAY[OLD.conversation_id, NEW.conversation_id]); RETURN NULL;",
                    hash="230ff77b8ad20db83b23f880092936c4ea8230b8",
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
                    func="PERFORM feed_remove_run(OLD.conversation_id, OLD.id); RETURN NULL;",
                    hash="244c5538155f95e20c10764e9ea1a44aeca13e35",
                    operation="DELETE",
                    pgid="pgtrigger_remove_run_b7a11",
                    table="conversations_run",
                    when="AFTER",
                ),
            ),
        ),
    ]
