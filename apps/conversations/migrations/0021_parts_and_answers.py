from django.db import migrations, models

from formation.sql import frozen_sql


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0020_prepared_files"),
    ]

    operations = [
        migrations.RunSQL([frozen_sql("apps.conversations", "0021_attachments.sql")]),
        migrations.AlterField(
            model_name="input",
            name="kind",
            field=models.CharField(
                choices=[
                    ("confirmation", "Confirmation"),
                    ("approval", "Approval"),
                    ("client_tool", "Client Tool"),
                    ("sign_in", "Sign-in"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="input",
            name="status",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("approved", "Approved"),
                    ("answered", "Answered"),
                    ("denied", "Denied"),
                    ("expired", "Expired"),
                ],
                default="pending",
                max_length=10,
            ),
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
                ],
                max_length=10,
            ),
        ),
    ]
