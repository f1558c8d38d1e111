from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0002_require_handoff"),
    ]

    operations = [
        migrations.AlterField(
            model_name="languagemodel",
            name="api",
            field=models.CharField(
                choices=[
                    ("chat_completions", "Chat Completions"),
                    ("responses", "Responses"),
                    ("openrouter", "OpenRouter"),
                    ("anthropic", "Anthropic Messages"),
                ],
                default="chat_completions",
                max_length=20,
                verbose_name="API",
            ),
        ),
    ]
