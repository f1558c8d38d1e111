import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0005_accepts"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="daily_tokens_per_actor",
            field=models.PositiveBigIntegerField(
                blank=True,
                help_text="Once someone has used this many, their messages are refused until 00:00 UTC. Empty is no limit.",
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="fallback_model",
            field=models.ForeignKey(
                blank=True,
                help_text="Takes over a turn when the model is throttled, is down or refuses its key.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="fallback_of",
                to="agents.languagemodel",
            ),
        ),
    ]
