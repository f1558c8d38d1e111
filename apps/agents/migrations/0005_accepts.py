from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0004_model_headers"),
    ]

    operations = [
        migrations.AddField(
            model_name="languagemodel",
            name="accepts",
            field=models.JSONField(blank=True, db_default=[], default=list),
        ),
    ]
