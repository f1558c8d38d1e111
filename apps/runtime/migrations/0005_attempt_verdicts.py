from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("runtime", "0004_confirm_first")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    "attempt",
                    "error_reason",
                    models.CharField(blank=True, db_default="", default="", max_length=20),
                ),
                migrations.AddField("attempt", "fits_fraction", models.FloatField(null=True)),
                migrations.AddField(
                    "attempt",
                    "rejection_rule",
                    models.CharField(blank=True, db_default="", default="", max_length=40),
                ),
                migrations.AddField(
                    "attempt", "removed", models.TextField(blank=True, db_default="", default="")
                ),
            ]
        )
    ]
