import django.db.models.deletion
from django.db import migrations, models

import formation.encryption


class Migration(migrations.Migration):
    dependencies = [
        ("tools", "0004_rosters"),
    ]

    operations = [
        migrations.CreateModel(
            name="ToolSession",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("run_id", models.UUIDField()),
                ("url", models.CharField(max_length=2000)),
                ("handshake", formation.encryption.EncryptedField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tools.toolsource"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("run_id", "source"), name="one_session_per_run")
                ],
            },
        ),
    ]
