from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0022_sign_ins"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="summary_attempt_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AlterField(
            model_name="message",
            name="kind",
            field=models.CharField(
                choices=[
                    ("message", "Incoming"),
                    ("reply", "Reply"),
                    ("progress", "Progress"),
                    ("notice", "Notice"),
                    ("card", "Card"),
                    ("handover", "Handover"),
                    ("summary", "Summary"),
                ],
                max_length=10,
            ),
        ),
    ]
