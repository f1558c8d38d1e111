from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runtime", "0013_modes"),
    ]

    operations = [
        migrations.AddField(
            model_name="appcontext",
            name="client_tools",
            field=models.JSONField(db_default=[], default=list),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="links",
            field=models.JSONField(db_default=[], default=list),
        ),
        migrations.AlterField(
            model_name="appcontext",
            name="value",
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name="toolcall",
            name="executor",
            field=models.CharField(
                choices=[("server", "Server"), ("client", "Client"), ("formation", "Formation")],
                default="formation",
                max_length=10,
            ),
        ),
    ]
