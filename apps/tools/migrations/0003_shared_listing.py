from django.db import migrations, models

from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("tools", "0002_tool_policy")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="toolsource", name="listing", field=models.JSONField(editable=False, null=True)
                ),
                migrations.AddField(
                    model_name="toolsource",
                    name="listed_at",
                    field=models.DateTimeField(editable=False, null=True),
                ),
            ]
        )
    ]
