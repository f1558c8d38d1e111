from django.db import migrations, models

from formation.database.operations import CascadeInDatabase


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("connectors", "0002_capabilities")]
    operations = [
        migrations.CreateModel(
            name="Fault",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "code",
                    models.CharField(
                        choices=[
                            ("invalid_signature", "Requests had a wrong signature"),
                            ("stale_timestamp", "Requests had a wrong time"),
                            ("invalid_request", "Requests were not valid"),
                            ("capability_disabled", "Requests needed a switch that is off"),
                            ("commands_disabled", "Readers could not stop answers"),
                            ("too_many_streams", "Subscriptions were refused at the stream cap"),
                            ("at_capacity", "Subscriptions were refused at a web process's stream cap"),
                            ("unavailable", "Requests could not be served"),
                        ],
                        max_length=30,
                    ),
                ),
                ("message", models.TextField()),
                ("last_at", models.DateTimeField()),
                (
                    "connector",
                    models.ForeignKey(
                        "connectors.connector",
                        models.DO_NOTHING,
                        related_name="faults",
                        db_constraint=False,
                        db_index=False,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("connector", "code"), name="one_fault_per_code")
                ]
            },
        ),
        CascadeInDatabase("fault", "connector"),
    ]
