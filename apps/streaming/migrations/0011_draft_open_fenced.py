from django.db import migrations

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [("streaming", "0010_handover")]

    operations = [install_functions("apps.streaming", "0011_draft_open_fenced.sql")]
