from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("conversations", "0005_listing")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    "conversation", "history_cuts", models.JSONField(db_default={}, default=dict)
                )
            ]
        )
    ]
