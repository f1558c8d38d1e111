from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gateway", "0002_over_budget"),
    ]

    operations = [
        migrations.AlterField(
            model_name="ignoredmessage",
            name="reason",
            field=models.CharField(
                choices=[
                    ("actor_not_allowed", "The sender is not among the allowed people"),
                    ("agent_disabled", "The agent is disabled"),
                    ("no_text", "The message has no text"),
                    ("too_long", "The message is too long"),
                    ("too_many_queued", "Too many messages were waiting"),
                    ("over_budget", "The sender had used up their tokens for the day"),
                    ("wrong_code", "The message was a sign-in code that did not work"),
                    ("feed_unavailable", "The conversation is revoked or may no longer be disclosed"),
                    ("conversation_unavailable", "The conversation belongs to someone else"),
                ],
                max_length=30,
            ),
        ),
    ]
