from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("runtime", "0001_initial")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="toolcall",
                    name="read_only",
                    field=models.BooleanField(db_default=False, default=False),
                )
            ]
        )
    ]
