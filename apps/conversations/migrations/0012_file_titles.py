from django.db import migrations

from formation.sql import install_functions


class Migration(migrations.Migration):
    dependencies = [("conversations", "0011_thread")]

    operations = [install_functions("apps.conversations", "listing_v2.sql", replacing=("listing_v1.sql",))]
