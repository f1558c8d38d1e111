import django.db.models.deletion
from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    # Each try for the table's lock is a transaction of its own.
    atomic = False

    dependencies = [("conversations", "0003_confirmations"), ("delivery", "0001_initial")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="delivery",
                    name="confirmation",
                    field=models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="conversations.confirmation",
                    ),
                ),
                migrations.AlterField(
                    model_name="delivery",
                    name="kind",
                    field=models.CharField(
                        choices=[
                            ("reply", "Reply"),
                            ("progress", "Progress"),
                            ("run_failed", "Run Failed"),
                            ("awaiting_approval", "Awaiting Approval"),
                            ("run_cancelled", "Run Cancelled"),
                            ("input", "Confirmation asked"),
                            ("input_decided", "Confirmation decided"),
                        ],
                        max_length=20,
                    ),
                ),
            ]
        ),
    ]
