from django.db import migrations, models

KINDS = [
    ("reply", "Reply"),
    ("progress", "Progress"),
    ("run_failed", "Run Failed"),
    ("awaiting_approval", "Awaiting Approval"),
    ("run_cancelled", "Run Cancelled"),
    ("input", "Confirmation asked"),
    ("input_decided", "Confirmation decided"),
    ("new_chat", "New chat begun"),
]


class Migration(migrations.Migration):
    dependencies = [("delivery", "0003_failed_index")]

    # Choices are not in the database, so this runs no SQL.
    operations = [migrations.AlterField("delivery", "kind", models.CharField(choices=KINDS, max_length=20))]
