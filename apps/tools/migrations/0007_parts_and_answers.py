from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tools", "0006_functions"),
    ]

    operations = [
        migrations.AddField(
            model_name="toolsource",
            name="public_parts",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Readers get the links in its results as a reply's sources, and its cards. The rest stays private.",
                verbose_name="show links and cards",
            ),
        ),
    ]
