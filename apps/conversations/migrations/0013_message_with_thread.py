from django.db import migrations, models

from formation.database.operations import AddIndexBesideWrites


class Migration(migrations.Migration):
    # Postgres builds no index concurrently inside a transaction.
    atomic = False

    dependencies = [("conversations", "0012_file_titles")]

    operations = [
        AddIndexBesideWrites(
            model_name="message",
            index=models.Index(
                condition=models.Q(("thread__has_key", "messages")),
                fields=["conversation"],
                name="message_with_thread",
            ),
        )
    ]
