from django.db import migrations, models

# Each recipe gets a mode that words its prompt as its flags did.
FLAGS_TO_MODE = """
    UPDATE runtime_attempt SET request = jsonb_set(
        request, '{recipe,plan}',
        (request #> '{recipe,plan}') - ARRAY['answering', 'without_tools', 'without_handoff', 'must_call_tool']
        || jsonb_build_object('mode', CASE
            WHEN request #> '{recipe,plan,without_tools}' = 'true' THEN
                CASE purpose WHEN 'answer' THEN 'retold_answer' ELSE 'whole_retold_answer' END
            WHEN request #> '{recipe,plan,without_handoff}' = 'true' OR NOT turn.streaming THEN
                CASE request #> '{recipe,plan,answering}' WHEN 'true' THEN 'whole_answer' ELSE 'whole_work' END
            WHEN request #> '{recipe,plan,answering}' = 'true' THEN
                CASE purpose WHEN 'continuation' THEN 'second_answer' ELSE 'answer' END
            WHEN request #> '{recipe,plan,must_call_tool}' = 'true' THEN 'forced_work'
            ELSE CASE purpose WHEN 'continuation' THEN 'second_work' ELSE 'work' END
        END)
    )
    FROM runtime_turn turn WHERE turn.run_id = runtime_attempt.run_id AND request ? 'recipe'
"""
MODE_TO_FLAGS = """
    UPDATE runtime_attempt SET request = jsonb_set(
        request, '{recipe,plan}',
        (request #> '{recipe,plan}') - 'mode' || jsonb_build_object(
            'answering', request #>> '{recipe,plan,mode}' ~ 'answer',
            'without_tools', request #>> '{recipe,plan,mode}' ~ 'retold',
            'without_handoff', request #>> '{recipe,plan,mode}' ~ 'whole',
            'must_call_tool', request #>> '{recipe,plan,mode}' ~ 'forced'
        )
    )
    WHERE request ? 'recipe'
"""


class Migration(migrations.Migration):
    dependencies = [("runtime", "0012_history_roles")]

    operations = [
        migrations.AddField(
            model_name="turn",
            name="stream_remarks",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="attempt",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("work", "Private request"),
                    ("remarks", "Request with public remarks"),
                    ("answer", "Public answer"),
                    ("continuation", "Second try at a valid reply"),
                ],
                max_length=20,
            ),
        ),
        migrations.RunSQL(FLAGS_TO_MODE, MODE_TO_FLAGS),
    ]
