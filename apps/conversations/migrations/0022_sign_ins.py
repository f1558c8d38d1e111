from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0021_parts_and_answers"),
    ]

    operations = [
        migrations.AddField(
            model_name="input",
            name="wrong_codes",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
    ]
