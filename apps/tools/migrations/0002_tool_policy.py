from django.db import migrations, models

import apps.tools.models
from formation.database.operations import WithoutBlockingWrites


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("tools", "0001_initial")]

    operations = [
        WithoutBlockingWrites(
            [
                migrations.AddField(
                    model_name="toolsource",
                    name="allowed_tools",
                    field=models.JSONField(
                        blank=True,
                        help_text="Tools to offer. Null offers all.",
                        null=True,
                        validators=[apps.tools.models.validate_tool_names],
                    ),
                ),
                migrations.AddField(
                    model_name="toolsource",
                    name="confirmation_required",
                    field=models.JSONField(
                        blank=True,
                        db_default=[],
                        default=list,
                        help_text="Tools that wait for the person who asked.",
                        validators=[apps.tools.models.validate_tool_names],
                    ),
                ),
            ]
        )
    ]
