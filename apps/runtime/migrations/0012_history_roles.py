from django.db import migrations

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [("conversations", "0019_handover"), ("runtime", "0011_inputs")]

    operations = [install_functions("apps.runtime", "0012_history.sql", replacing=("0011_functions.sql",))]
