import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connectors", "0004_stream_code"),
    ]

    operations = [
        migrations.AddField(
            model_name="connector",
            name="max_unfinished_per_actor",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="The most that one person may have at once, across conversations. Empty means no limit.",
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="unanswered messages per person",
            ),
        ),
    ]
