from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("connectors", "0007_sign_ins")]

    operations = [
        migrations.AddField(
            model_name="connector",
            name="verified_with",
            field=models.CharField(db_default="", default="", editable=False, max_length=64),
        ),
    ]
