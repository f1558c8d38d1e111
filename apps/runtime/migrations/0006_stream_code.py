from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("runtime", "0005_attempt_verdicts")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="turn",
                    name="stream_code",
                    field=models.BooleanField(db_default=False, default=False),
                )
            ]
        )
    ]
