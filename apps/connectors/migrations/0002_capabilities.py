from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    # Each try for the table's lock is a transaction of its own.
    atomic = False

    dependencies = [("connectors", "0001_initial")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="connector",
                    name="capabilities",
                    field=models.JSONField(blank=True, db_default=[], default=list),
                )
            ]
        ),
    ]
