from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("connectors", "0005_max_unfinished_per_actor")]

    operations = [
        migrations.AddField(
            model_name="connector",
            name="stream_remarks",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="An agent with tools then streams on any model, and one request sooner. Readers also see what "
                "the model says before a tool call, until its next words replace that.",
                verbose_name="stream remarks too",
            ),
        )
    ]
