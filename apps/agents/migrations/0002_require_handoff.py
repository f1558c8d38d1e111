from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="languagemodel",
            name="require_handoff",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Make it call a tool until it calls begin_answer. For models that skip that call, "
                "and so never stream.",
            ),
        ),
        migrations.AlterField(
            model_name="languagemodel",
            name="history_budget",
            field=models.PositiveIntegerField(
                default=100000,
                help_text="Characters of earlier exchanges to send. Keep it below the model's window. Past it, tool "
                "results shrink first, then long exchanges lose their middles, and only then do the oldest go.",
            ),
        ),
    ]
