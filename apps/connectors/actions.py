import re

from django.core.exceptions import ValidationError
from django.db.models import F
from django.utils import timezone

from apps.connectors.models import KINDS_WITH_SECRET, Connector, Kind, new_secret
from formation.encryption import MissingKey

# Telegram accepts no other characters in a webhook's secret token.
_TELEGRAM_SECRET = re.compile(r"[A-Za-z0-9_-]+")


def rotate_secret(connector: Connector, *, secret: str | None = None) -> str:
    """Replace the secret, which ends every subscription that was signed with the old one."""
    if connector.kind not in KINDS_WITH_SECRET:
        raise ValidationError("The platform issues this connection's credentials. Edit them instead.")
    secret = new_secret() if secret is None else secret
    if not 32 <= len(secret) <= 256:
        raise ValidationError({"secret": "Use 32 to 256 characters."})
    if connector.kind == Kind.TELEGRAM and not _TELEGRAM_SECRET.fullmatch(secret):
        raise ValidationError({"secret": "Telegram allows only letters, digits, _ and -."})
    Connector.objects.filter(pk=connector.pk).update(secret=secret, secret_version=F("secret_version") + 1)
    connector.refresh_from_db(fields=["secret", "secret_version"])
    return secret


def remove_connector(connector: Connector) -> None:
    """End the installation and forget its credentials. Its conversations stay, for operators alone."""
    connector.removed_at = timezone.now()
    connector.secret = new_secret()
    connector.credentials = {}
    connector.save(update_fields=["removed_at", "secret", "credentials"])


def can_load(connector: Connector) -> bool:
    """Whether this process holds the key to the connection's credentials."""
    try:
        # Only what the kind uses: after a lost key, nothing else could be entered again.
        if connector.kind in KINDS_WITH_SECRET:
            _ = connector.secret
        if connector.kind != Kind.GENERIC:
            _ = connector.credentials
    except MissingKey:
        return False
    return True
