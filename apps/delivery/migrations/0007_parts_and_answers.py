from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("delivery", "0006_handover"),
    ]

    operations = [
        migrations.AlterField(
            model_name="delivery",
            name="kind",
            field=models.CharField(
                choices=[
                    ("reply", "Reply"),
                    ("progress", "Progress"),
                    ("card", "Card"),
                    ("run_failed", "Run Failed"),
                    ("awaiting_approval", "Awaiting Approval"),
                    ("run_cancelled", "Run Cancelled"),
                    ("input", "Reader asked"),
                    ("input_decided", "Reader answered"),
                    ("notice", "Notice"),
                    ("new_chat", "New chat begun"),
                    ("staff_message", "Reply from staff"),
                    ("message", "Message for staff"),
                    ("handover", "Handover"),
                    ("approval", "Approval asked"),
                    ("approval_ended", "Approval Ended"),
                ],
                max_length=20,
            ),
        ),
    ]
