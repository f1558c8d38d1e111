"""Whether a request has borne out the credential that requests are checked against.

No platform can be asked about that one, so it counts as not verified until a request gets through.
"""

from django.utils.crypto import salted_hmac

from apps.connectors.actions import can_load
from apps.connectors.models import Connector, Fault
from apps.connectors.platforms import PLATFORMS


def verifier_digest(connector: Connector) -> str:
    """It changes when that credential does, and with no other. Empty if the credential cannot be read."""
    if not can_load(connector):
        return ""
    name = PLATFORMS[connector.kind].verified_by if connector.kind in PLATFORMS else ""
    value = connector.credential(name) if name else connector.secret
    return salted_hmac(f"verifier of {connector.pk}", value, algorithm="sha256").hexdigest()


def is_verified(connector: Connector) -> bool:
    return bool(connector.verified_with) and connector.verified_with == verifier_digest(connector)


def note_verified(connector: Connector) -> None:
    """Of the credential as it was loaded, so that one saved meanwhile does not pass for verified."""
    Connector.objects.filter(pk=connector.pk).update(verified_with=verifier_digest(connector))
    connector.faults.filter(code=Fault.Code.INVALID_SIGNATURE).delete()
