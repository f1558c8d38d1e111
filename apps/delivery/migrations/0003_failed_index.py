from django.db import migrations, models

from formation.database.operations import AddIndexBesideWrites


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("delivery", "0002_confirmations")]
    operations = [
        AddIndexBesideWrites(
            "delivery",
            models.Index(fields=["created_at"], condition=models.Q(status="failed"), name="delivery_failed"),
        )
    ]
