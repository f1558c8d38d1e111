from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites

REASONS = [
    ("context_overflow", "The message is too long for the model."),
    ("content_filtered", "The provider's content filter refused the message or the answer."),
]


class Migration(migrations.Migration):
    # One table per transaction: holding several tables' locks at once could deadlock with live writes.
    atomic = False

    dependencies = [("conversations", "0001_initial")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    "conversation", "history_from", models.IntegerField(db_default=0, default=0)
                )
            ]
        ),
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    "message", "cut_short", models.BooleanField(db_default=False, default=False)
                )
            ]
        ),
        WithoutBlockingWrites(
            [
                migrations.AddField("run", "history_from", models.IntegerField(db_default=0, default=0)),
                migrations.AddField(
                    "run",
                    "error_reason",
                    models.CharField(blank=True, choices=REASONS, db_default="", default="", max_length=20),
                ),
            ]
        ),
    ]
