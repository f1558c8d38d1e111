from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runtime", "0015_sign_ins"),
    ]

    operations = [
        migrations.AlterField(
            model_name="attempt",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("work", "Private request"),
                    ("remarks", "Request with public remarks"),
                    ("answer", "Public answer"),
                    ("continuation", "Second try at a valid reply"),
                    ("summary", "Summary of earlier messages"),
                ],
                max_length=20,
            ),
        ),
    ]
