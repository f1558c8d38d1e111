from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("conversations", "0006_history_cuts")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    "run",
                    "traceparent",
                    models.CharField(blank=True, db_default="", default="", max_length=55),
                )
            ]
        )
    ]
