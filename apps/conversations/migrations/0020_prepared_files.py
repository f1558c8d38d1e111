from django.db import migrations, models


def unmark_other_encodings(apps, schema_editor):
    """Text with bytes that its encoding cannot have was accepted. With no encoding, no model is shown it."""
    with schema_editor.connection.cursor() as cursor:
        cursor.execute(
            "SELECT id, encoding FROM conversations_attachment WHERE encoding IN ('utf-8', 'utf-16')"
        )
        for pk, encoding in cursor.fetchall():
            cursor.execute("SELECT data FROM conversations_attachment WHERE id = %s", [pk])
            try:
                for (data,) in cursor.fetchall():
                    str(data, encoding)
            except UnicodeError:
                cursor.execute("UPDATE conversations_attachment SET encoding = '' WHERE id = %s", [pk])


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
        migrations.RunPython(unmark_other_encodings, migrations.RunPython.noop),
    ]
