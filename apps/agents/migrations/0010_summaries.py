from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0009_support_account"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="summarize_history",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Before old messages leave the prompt, the model writes a summary that takes their place. That costs an extra request now and then, after a reply.",
            ),
        ),
    ]
