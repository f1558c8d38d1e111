from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runtime", "0014_parts_and_answers"),
    ]

    operations = [
        migrations.AddField(
            model_name="toolcall",
            name="was_unauthorized",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="turn",
            name="earlier_tools",
            field=models.JSONField(db_default=[], default=list),
        ),
        migrations.AddField(
            model_name="turn",
            name="tools_are_outdated",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
