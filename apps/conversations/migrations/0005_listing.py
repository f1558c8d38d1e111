import django.db.models.functions.comparison
from django.db import migrations, models

from formation.database.operations import AddIndexBesideWrites
from formation.sql import install_functions


class Migration(migrations.Migration):
    # Postgres builds no index concurrently inside a transaction.
    atomic = False

    dependencies = [("conversations", "0004_titles_and_ratings")]

    operations = [
        AddIndexBesideWrites(
            model_name="conversation",
            index=models.Index(
                models.F("connector"),
                models.F("actor_id"),
                models.F("updated_at"),
                models.F("id"),
                django.db.models.functions.comparison.Collate("key", "C"),
                name="conversation_list",
            ),
        ),
        AddIndexBesideWrites(
            model_name="message",
            index=models.Index(
                condition=models.Q(("rating__gt", "")), fields=["rating", "run"], name="message_rated"
            ),
        ),
        install_functions("apps.conversations", "listing_v1.sql"),
    ]
