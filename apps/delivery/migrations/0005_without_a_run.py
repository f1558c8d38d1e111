from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("delivery", "0004_new_chat"), ("conversations", "0016_transcript")]

    operations = [
        migrations.RenameModel("Part", "DeliveryPart"),
        migrations.RenameField("delivery", "confirmation", "input"),
        migrations.AlterField(
            "delivery",
            "input",
            models.ForeignKey(
                "conversations.input",
                models.DO_NOTHING,
                null=True,
                db_constraint=False,
                db_index=False,
                related_name="+",
            ),
        ),
        migrations.AlterField(
            "delivery",
            "run",
            models.ForeignKey("conversations.run", models.CASCADE, null=True, related_name="deliveries"),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="kind",
            field=models.CharField(
                choices=[
                    ("reply", "Reply"),
                    ("progress", "Progress"),
                    ("run_failed", "Run Failed"),
                    ("awaiting_approval", "Awaiting Approval"),
                    ("run_cancelled", "Run Cancelled"),
                    ("input", "Confirmation asked"),
                    ("input_decided", "Confirmation decided"),
                    ("notice", "Notice"),
                    ("new_chat", "New chat begun"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["created_at"], name="delivery_recent"),
        ),
    ]
