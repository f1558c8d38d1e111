from django.db import migrations, models

from formation.database.operations import CascadeInDatabase, WithoutBlockingWrites


class Migration(migrations.Migration):
    # One table per transaction: holding several tables' locks at once could deadlock with live writes.
    atomic = False

    dependencies = [("conversations", "0003_confirmations")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="conversation",
                    name="title",
                    field=models.CharField(blank=True, db_default="", default="", max_length=200),
                )
            ]
        ),
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="message",
                    name="rating",
                    field=models.CharField(
                        blank=True,
                        choices=[("up", "Thumbs up"), ("down", "Thumbs down")],
                        db_default="",
                        default="",
                        max_length=4,
                    ),
                ),
                migrations.AddField(
                    model_name="message",
                    name="rating_comment",
                    field=models.TextField(blank=True, db_default="", default=""),
                ),
            ]
        ),
        CascadeInDatabase("confirmation", "conversation"),
        CascadeInDatabase("confirmation", "run"),
        CascadeInDatabase("removedmessage", "conversation"),
    ]
