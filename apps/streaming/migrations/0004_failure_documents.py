from django.db import migrations

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [("streaming", "0003_backfill"), ("conversations", "0002_memory")]

    operations = [install_functions("apps.streaming", "documents_v2.sql", replacing=("documents_v1.sql",))]
