from django.db import migrations

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [("streaming", "0005_inputs"), ("conversations", "0010_message_files")]

    operations = [install_functions("apps.streaming", "documents_v4.sql", replacing=("documents_v3.sql",))]
