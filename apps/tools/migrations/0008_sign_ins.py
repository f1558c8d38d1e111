import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import formation.encryption


class Migration(migrations.Migration):
    dependencies = [
        ("connectors", "0007_sign_ins"),
        ("tools", "0007_parts_and_answers"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="toolsource",
            name="auth",
            field=models.CharField(
                choices=[
                    ("shared", "With the same headers for everyone"),
                    ("per_actor", "As each person, who signs in"),
                ],
                db_default="shared",
                default="shared",
                help_text="A source that acts as each person is offered only in private, on connections that allow sign-ins.",
                max_length=10,
                verbose_name="call it",
            ),
        ),
        migrations.AddField(
            model_name="toolsource",
            name="oauth_client_id",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="Only for an authorization server at which Formation cannot register itself.",
                max_length=1000,
                verbose_name="OAuth client id",
            ),
        ),
        migrations.AddField(
            model_name="toolsource",
            name="oauth_client_secret",
            field=formation.encryption.EncryptedField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="toolsource",
            name="oauth_issuer",
            field=models.TextField(db_default="", default="", editable=False),
        ),
        migrations.AddField(
            model_name="toolsource",
            name="sign_in_problem",
            field=models.TextField(db_default="", default="", editable=False),
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                ("listing", models.JSONField(editable=False, null=True)),
                ("listed_at", models.DateTimeField(editable=False, null=True)),
                ("last_listing", models.JSONField(default=dict, editable=False)),
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("origin", models.CharField(max_length=2000)),
                ("actor_id", models.CharField(blank=True, max_length=256)),
                ("is_bound", models.BooleanField(default=False)),
                ("token", formation.encryption.EncryptedField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("wanted_scopes", models.JSONField(default=list)),
                ("ticket", models.TextField(blank=True)),
                ("state", models.CharField(max_length=64, null=True, unique=True)),
                ("code", models.CharField(max_length=64, null=True, unique=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "connector",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
                (
                    "operator",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="user_credentials",
                        to="tools.toolsource",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="toolsession",
            name="credential",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="tools.credential",
            ),
        ),
        migrations.CreateModel(
            name="OAuthValue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=128)),
                ("value", formation.encryption.EncryptedField()),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "credential",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tools.credential",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddIndex(
            model_name="credential",
            index=models.Index(fields=["connector", "actor_id"], name="credential_by_actor"),
        ),
        migrations.AddConstraint(
            model_name="credential",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_bound", True)),
                fields=("source", "connector", "actor_id"),
                name="one_credential_per_actor",
            ),
        ),
        migrations.AddConstraint(
            model_name="credential",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_bound", True)),
                fields=("source", "operator"),
                name="one_credential_per_operator",
            ),
        ),
        migrations.AddConstraint(
            model_name="oauthvalue",
            constraint=models.UniqueConstraint(fields=("credential", "key"), name="one_value_per_key"),
        ),
    ]
