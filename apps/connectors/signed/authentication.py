"""Which installation a request claims to come from, and whether its signature bears that out."""

import hmac
import logging
import time
from dataclasses import dataclass, field
from uuid import UUID

from apps.connectors.signing import CLOCK_TOLERANCE_SECONDS, signature
from formation.database import fetch
from formation.encryption import MissingKey, decrypt
from formation.errors import Refusal
from formation.plain_http import Headers, header_in

logger = logging.getLogger(__name__)

_HEADERS = ("X-Mesh-Install", "X-Mesh-Timestamp", "X-Mesh-Signature")
_INSTALLATION = """
    SELECT id, agent_id, secret_version, commands_enabled, capabilities,
        secret, (SELECT enabled FROM agents_agent WHERE id = agent_id)
    FROM connectors_connector WHERE id = %s AND kind = 'generic' AND removed_at IS NULL
"""


@dataclass(frozen=True, slots=True)
class Installation:
    id: UUID
    agent_id: UUID
    secret_version: int
    commands_enabled: bool
    capabilities: list[str]


def invalid_signature() -> Refusal:
    return Refusal(
        401,
        "invalid_signature",
        "X-Mesh-Signature does not match. Check X-Mesh-Install and the secret, and sign "
        "v1:in:<X-Mesh-Timestamp>:<the exact body bytes>.",
    )


def agent_disabled() -> Refusal:
    return Refusal(403, "agent_disabled", "An operator has disabled this agent.")


@dataclass(frozen=True, slots=True)
class ClaimedInstallation:
    """What a request's headers say. Anyone could have sent them until `verify` has passed."""

    installation: Installation
    encrypted_secret: str = field(repr=False)
    agent_enabled: bool
    timestamp: str
    offered_signature: str

    def verify(self, body: bytes) -> Installation:
        expected = signature(self._secret(), "in", self.timestamp, body)
        if not hmac.compare_digest(expected.encode(), self.offered_signature.encode()):
            raise invalid_signature()
        now = int(time.time())
        if not self.timestamp.isdecimal() or abs(float(self.timestamp) - now) > CLOCK_TOLERANCE_SECONDS:
            raise Refusal(
                401,
                "stale_timestamp",
                f"X-Mesh-Timestamp must be whole Unix seconds, within {CLOCK_TOLERANCE_SECONDS} of the server's "
                f"clock, which reads {now}.",
            )
        if not self.agent_enabled:
            raise agent_disabled()
        return self.installation

    def _secret(self) -> str:
        try:
            return decrypt(self.encrypted_secret)
        except MissingKey:
            message = "No key in FORMATION_ENCRYPTION_KEYS decrypts the secret of connection %s"
            logger.error(message, self.installation.id)
            raise Refusal(
                503, "unavailable", "This server cannot load the connection.", retry_after=5
            ) from None


async def claimed_installation(headers: Headers) -> ClaimedInstallation:
    claimed, timestamp, offered = (_required_header(headers, name) for name in _HEADERS)
    try:
        install_id = UUID(claimed)
    except ValueError:
        raise invalid_signature() from None
    found = await fetch(_INSTALLATION, [install_id])
    if not found:
        raise invalid_signature()
    *installation, encrypted_secret, agent_enabled = found[0]
    return ClaimedInstallation(
        Installation(*installation), encrypted_secret, agent_enabled, timestamp, offered
    )


def _required_header(headers: Headers, name: str) -> str:
    if value := header_in(headers, name.lower().encode()):
        return value
    raise Refusal(401, "invalid_signature", f"The header {name} is missing.")
