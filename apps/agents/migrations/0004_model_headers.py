from django.db import migrations

import formation.encryption
import formation.outbound


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0003_anthropic_api"),
    ]

    operations = [
        migrations.AddField(
            model_name="languagemodel",
            name="headers",
            field=formation.encryption.EncryptedField(
                blank=True, null=True, validators=[formation.outbound.validate_headers]
            ),
        ),
    ]
