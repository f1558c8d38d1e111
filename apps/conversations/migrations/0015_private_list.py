import django.db.models.functions.comparison
from django.contrib.postgres.operations import RemoveIndexConcurrently
from django.db import migrations, models

from formation.database.operations import AddIndexBesideWrites


class Migration(migrations.Migration):
    # Postgres builds no index concurrently inside a transaction.
    atomic = False

    dependencies = [("conversations", "0014_album")]

    operations = [
        RemoveIndexConcurrently(model_name="conversation", name="conversation_list"),
        AddIndexBesideWrites(
            model_name="conversation",
            index=models.Index(
                models.F("connector"),
                models.F("actor_id"),
                models.F("updated_at"),
                models.F("id"),
                django.db.models.functions.comparison.Collate("key", "C"),
                condition=models.Q(("audience", "private")),
                name="conversation_list",
            ),
        ),
    ]
