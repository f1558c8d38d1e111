from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runtime", "0007_usage"),
    ]

    operations = [
        migrations.AddField(
            model_name="attempt",
            name="is_fallback",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
