from django.db import migrations, models

import formation.outbound


class Migration(migrations.Migration):
    dependencies = [
        ("connectors", "0006_stream_remarks"),
    ]

    operations = [
        migrations.AddField(
            model_name="connector",
            name="sign_in_return_url",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="A page of your app that has the chat. Without one, people are shown a code to paste.",
                max_length=2000,
                validators=[formation.outbound.validate_http_url],
                verbose_name="return here after a sign-in",
            ),
        ),
    ]
