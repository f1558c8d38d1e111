from django.db import migrations

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [("streaming", "0006_file_parts")]

    operations = [install_functions("apps.streaming", "documents_v5.sql", replacing=("documents_v4.sql",))]
