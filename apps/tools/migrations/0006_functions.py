from django.db import migrations

from formation.sql import drop_functions, install_functions


class Migration(migrations.Migration):
    dependencies = [("tools", "0005_sessions"), ("conversations", "0016_transcript")]

    operations = [
        drop_functions("apps.tools", "disclosure_v1.sql"),
        install_functions("apps.tools", "0006_functions.sql"),
    ]
