from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [("conversations", "0016_transcript")]

    operations = [
        migrations.CreateModel(
            "AlbumItem",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "message",
                    models.ForeignKey("conversations.message", models.CASCADE, related_name="album_items"),
                ),
                ("album_id", models.TextField(db_index=True)),
                ("key", models.CharField(max_length=256)),
            ],
            options={"default_permissions": ()},
        ),
    ]
