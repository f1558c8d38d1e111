import django.db.models.deletion
from django.db import migrations, models

from formation.sql import install_functions


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0004_model_headers"),
        ("conversations", "0006_history_cuts"),
    ]

    operations = [
        migrations.CreateModel(
            name="CountedRun",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("conversations.run",),
        ),
        migrations.CreateModel(
            name="DailyRuns",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("runs", models.IntegerField(db_default=0)),
                ("folded", models.BooleanField(db_default=False)),
                ("band", models.SmallIntegerField(null=True)),
                ("first_word_ms", models.BigIntegerField(db_default=0)),
                ("failures", models.IntegerField(db_default=0)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DailyUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("runs", models.IntegerField(db_default=0)),
                ("folded", models.BooleanField(db_default=False)),
                ("connector_id", models.UUIDField()),
                ("actor_id", models.CharField(max_length=256)),
                ("model", models.CharField(max_length=100)),
                ("model_runs", models.IntegerField(db_default=0)),
                ("input_tokens", models.BigIntegerField(db_default=0)),
                ("output_tokens", models.BigIntegerField(db_default=0)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="dailyruns",
            index=models.Index(fields=["agent", "day"], name="daily_runs_by_agent"),
        ),
        migrations.AddIndex(
            model_name="dailyruns",
            index=models.Index(
                condition=models.Q(("folded", False)), fields=["id"], name="daily_runs_unfolded"
            ),
        ),
        migrations.AddIndex(
            model_name="dailyusage",
            index=models.Index(fields=["agent", "day"], name="usage_by_agent"),
        ),
        migrations.AddIndex(
            model_name="dailyusage",
            index=models.Index(fields=["connector_id", "actor_id", "day"], name="usage_by_actor"),
        ),
        migrations.AddIndex(
            model_name="dailyusage",
            index=models.Index(condition=models.Q(("folded", False)), fields=["id"], name="usage_unfolded"),
        ),
        install_functions("apps.usage", "runs_v1.sql"),
    ]
