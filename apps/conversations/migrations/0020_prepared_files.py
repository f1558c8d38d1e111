from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0019_handover")]

    operations = [
        migrations.AlterField("attachment", "media_type", models.CharField(max_length=80)),
        migrations.AddField("attachment", "pages", models.PositiveIntegerField(db_default=0)),
        migrations.AddField("attachment", "text", models.BinaryField(null=True)),
        migrations.AddField("attachment", "shown", models.BinaryField(null=True)),
        migrations.AddField(
            "attachment", "shown_type", models.CharField(blank=True, db_default="", max_length=40)
        ),
        migrations.AddField("attachment", "shown_size", models.PositiveIntegerField(db_default=0)),
        # Uncompressed, so that a piece can be read without the rest.
        migrations.RunSQL(
            "ALTER TABLE conversations_attachment ALTER text SET STORAGE EXTERNAL, ALTER shown SET STORAGE EXTERNAL",
            migrations.RunSQL.noop,
        ),
    ]
