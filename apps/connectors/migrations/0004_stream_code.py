from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("connectors", "0003_faults")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="connector",
                    name="stream_code",
                    field=models.BooleanField(
                        db_default=False,
                        default=False,
                        help_text="Keep streaming through code, tables and maths. When off, all that follows an answer's first "
                        "backtick, brace or angle bracket arrives at the end.",
                        verbose_name="stream code too",
                    ),
                )
            ]
        )
    ]
