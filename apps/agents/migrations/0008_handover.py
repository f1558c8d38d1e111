from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0007_learned"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="hand_over_when",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                help_text="When the agent should pass a conversation to a person, such as “The user asks for one.” It applies on connections that allow handing over.",
                max_length=800,
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="support",
            field=models.ManyToManyField(
                blank=True,
                help_text="They read conversations and runs, pause, reply and decide approvals. They see no settings.",
                related_name="supported_agents",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
    ]
