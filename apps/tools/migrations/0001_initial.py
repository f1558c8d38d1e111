import uuid

import django.db.models.deletion
from django.db import migrations, models

import apps.tools.models
import formation.encryption
import formation.outbound
from formation.sql import install_functions


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ToolSource",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "url",
                    models.CharField(
                        help_text="An MCP server that speaks streamable HTTP.",
                        max_length=2000,
                        validators=[formation.outbound.validate_outbound_url],
                        verbose_name="URL",
                    ),
                ),
                (
                    "headers",
                    formation.encryption.EncryptedField(
                        blank=True, default=dict, validators=[apps.tools.models.validate_headers]
                    ),
                ),
                (
                    "enabled",
                    models.BooleanField(
                        default=True, help_text="Turn this off to pause the source. That hides nothing."
                    ),
                ),
                (
                    "disclosure",
                    models.CharField(
                        choices=[
                            ("everyone", "Everyone, channels too"),
                            ("private", "Any one person, in private"),
                            ("listed", "The listed people, in private"),
                            ("nobody", "Nobody"),
                        ],
                        default="private",
                        help_text="Narrowing this hides conversations that used the source from anyone it leaves out.",
                        max_length=10,
                    ),
                ),
                (
                    "actors",
                    models.JSONField(
                        blank=True, default=list, validators=[apps.tools.models.validate_actors]
                    ),
                ),
                (
                    "approval_required",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Tools that wait for an operator.",
                        validators=[apps.tools.models.validate_tool_names],
                    ),
                ),
                ("last_listing", models.JSONField(default=list, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("removed_at", models.DateTimeField(editable=False, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_sources",
                        to="agents.agent",
                    ),
                ),
            ],
        ),
        install_functions("apps.tools", "disclosure_v1.sql"),
    ]
