import pgtrigger.migrations
from django.db import migrations, models

from formation.sql import drop_functions


class Migration(migrations.Migration):
    dependencies = [("runtime", "0008_attempt_is_fallback"), ("conversations", "0016_transcript")]

    operations = [
        pgtrigger.migrations.RemoveTrigger("toolcall", "confirm_first"),
        pgtrigger.migrations.RemoveTrigger("attempt", "count_attempt"),
        pgtrigger.migrations.RemoveTrigger("attempt", "count_tokens"),
        pgtrigger.migrations.RemoveTrigger("removedattempt", "count_tokens"),
        drop_functions("apps.runtime", "confirmation_v1.sql", "usage_v1.sql"),
        migrations.CreateModel(
            "ToolList",
            [
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("tools", models.JSONField()),
                ("used_on", models.DateField()),
            ],
            options={"default_permissions": ()},
        ),
        migrations.AddField(
            "turn",
            "tool_list",
            models.ForeignKey("runtime.toollist", models.DO_NOTHING, null=True, db_constraint=False),
        ),
        migrations.AddField("turn", "time_zone", models.TextField(blank=True, default="", db_default="")),
        migrations.AddField(
            "toolcall",
            "executor",
            models.CharField(
                max_length=10, default="formation", choices=[("server", "Server"), ("formation", "Formation")]
            ),
        ),
    ]
