from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0010_message_files")]

    operations = [migrations.AddField("message", "thread", models.JSONField(db_default={}, default=dict))]
