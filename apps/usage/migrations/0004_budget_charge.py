from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("usage", "0003_fill")]

    operations = [
        migrations.CreateModel(
            name="BudgetCharge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("spender", models.CharField(max_length=64)),
                ("day", models.DateField()),
                ("tokens", models.BigIntegerField()),
            ],
            options={"indexes": [models.Index(fields=["day", "spender"], name="charge_by_spender")]},
        ),
    ]
