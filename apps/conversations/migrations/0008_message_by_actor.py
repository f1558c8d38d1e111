from django.db import migrations, models

from formation.database.operations import AddIndexBesideWrites


class Migration(migrations.Migration):
    # Postgres builds no index concurrently inside a transaction.
    atomic = False

    dependencies = [("conversations", "0007_traceparent")]

    operations = [
        AddIndexBesideWrites(
            model_name="message",
            index=models.Index(
                condition=models.Q(("kind", "message")), fields=["actor_id"], name="message_by_actor"
            ),
        )
    ]
