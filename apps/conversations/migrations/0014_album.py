from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0013_message_with_thread")]

    operations = [migrations.AddField("message", "album", models.JSONField(db_default={}, default=dict))]
