from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from apps.connectors.capabilities import Capability
from apps.connectors.models import Connector, ConnectorKind, new_secret
from apps.connectors.platforms import KINDS_WITH_SECRET, PLATFORMS
from formation.encryption import MissingKey


def rotate_secret(connector: Connector, *, secret: str | None = None) -> str:
    """Replace the secret, which ends every subscription that was signed with the old one."""
    if connector.kind not in KINDS_WITH_SECRET:
        raise ValidationError("The platform issues this connection's credentials. Edit them instead.")
    secret = new_secret() if secret is None else secret
    if not 32 <= len(secret) <= 256:
        raise ValidationError({"secret": "Use 32 to 256 characters."})
    if (platform := PLATFORMS.get(connector.kind)) and platform.check_secret:
        platform.check_secret(secret)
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
        if connector.kind != ConnectorKind.GENERIC:
            _ = connector.credentials
    except MissingKey:
        return False
    return True


def stored_credentials(connector: Connector) -> dict[str, str]:
    """Those that this process can read."""
    return connector.credentials if can_load(connector) else {}


@transaction.atomic
def set_capability(connector: Connector, capability: Capability, *, granted: bool) -> None:
    """Leaves the others as they are now, whoever has just changed them."""
    stored = Connector.objects.filter(pk=connector.pk)
    others = [name for name in stored.select_for_update(no_key=True).get().capabilities if name != capability]
    stored.update(capabilities=[*others, capability] if granted else others)
