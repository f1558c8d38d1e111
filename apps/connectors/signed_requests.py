"""What every signed route does first: find the installation, check the signature, and parse the body."""

import hmac
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from rest_framework.serializers import Serializer

from apps.connectors.faults import noting_refusals
from apps.connectors.signing import CLOCK_TOLERANCE_SECONDS, signature
from formation.database import UNREACHABLE, fetch
from formation.encryption import MissingKey, decrypt
from formation.errors import Refusal, internal_error, invalid_fields, unavailable
from formation.json_body import parse_object
from formation.metrics import REFUSALS
from formation.plain_http import App, ClientLeft, Exchange, ReaderStalled, Receive, Scope, Send

logger = logging.getLogger(__name__)

_HEADERS = ("X-Mesh-Install", "X-Mesh-Timestamp", "X-Mesh-Signature")
_INSTALLATION = """
    SELECT agent_id, secret, secret_version, commands_enabled, capabilities,
        (SELECT enabled FROM agents_agent WHERE id = agent_id)
    FROM connectors_connector WHERE id = %s AND kind = 'generic' AND removed_at IS NULL
"""


@dataclass(frozen=True, kw_only=True, slots=True)
class Installation:
    id: UUID
    agent_id: UUID
    secret_version: int
    commands_enabled: bool
    capabilities: list[str]


SignedView = Callable[[Exchange, Installation, dict[str, Any]], Awaitable[None]]


def invalid_signature() -> Refusal:
    return Refusal(
        401,
        "invalid_signature",
        "X-Mesh-Signature does not match. Check X-Mesh-Install and the secret, and sign "
        "v1:in:<X-Mesh-Timestamp>:<the exact body bytes>.",
    )


def agent_disabled() -> Refusal:
    return Refusal(403, "agent_disabled", "An operator has disabled this agent.")


def signed_route(serializer: type[Serializer]) -> Callable[[SignedView], App]:
    """Make an ASGI app of a view, which gets the installation and the fields that `serializer` validated."""

    def decorate(view: SignedView) -> App:
        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            exchange = Exchange(scope, receive, send)
            with suppress(ClientLeft, ReaderStalled):
                try:
                    await _serve(exchange, serializer, view)
                    return
                except Refusal as raised:
                    refusal = raised
                except UNREACHABLE:
                    refusal = unavailable()
                except (ClientLeft, ReaderStalled):
                    return
                except Exception:
                    if exchange.started:
                        raise
                    logger.exception("A signed request failed.")
                    refusal = internal_error()
                REFUSALS.labels(refusal.code).inc()
                await exchange.refuse(refusal)

        return app

    return decorate


async def _serve(exchange: Exchange, serializer: type[Serializer], view: SignedView) -> None:
    if exchange.scope["method"] != "POST":
        raise Refusal(405, "method_not_allowed", "Send a POST.", allow="POST")
    body = await exchange.read_body()
    install_id, row = await _claimed_installation(exchange)
    async with noting_refusals(install_id):
        installation, fields = _authenticate(exchange, body, install_id, row), _parse(body, serializer)
        del body, row  # A subscription would hold them for as long as it is open.
        await view(exchange, installation, fields)


async def _claimed_installation(exchange: Exchange) -> tuple[UUID, tuple[Any, ...]]:
    claimed, *_ = (_required_header(exchange, name) for name in _HEADERS)
    try:
        install_id = UUID(claimed)
    except ValueError:
        raise invalid_signature() from None
    found = await fetch(_INSTALLATION, [install_id])
    if not found:
        raise invalid_signature()
    return install_id, found[0]


def _authenticate(exchange: Exchange, body: bytes, install_id: UUID, row: tuple[Any, ...]) -> Installation:
    _, timestamp, offered = (_required_header(exchange, name) for name in _HEADERS)
    agent_id, encrypted_secret, secret_version, commands_enabled, capabilities, agent_enabled = row
    try:
        secret = decrypt(encrypted_secret)
    except MissingKey:
        logger.error("No key in FORMATION_ENCRYPTION_KEYS decrypts the secret of connection %s", install_id)
        raise Refusal(503, "unavailable", "This server cannot load the connection.", retry_after=5) from None
    if not hmac.compare_digest(signature(secret, "in", timestamp, body).encode(), offered.encode()):
        raise invalid_signature()
    if not timestamp.isdecimal() or abs(float(timestamp) - int(time.time())) > CLOCK_TOLERANCE_SECONDS:
        raise Refusal(
            401,
            "stale_timestamp",
            f"X-Mesh-Timestamp must be whole Unix seconds, within {CLOCK_TOLERANCE_SECONDS} of the server's "
            f"clock, which reads {int(time.time())}.",
        )
    if not agent_enabled:
        raise agent_disabled()
    return Installation(
        id=install_id,
        agent_id=agent_id,
        secret_version=secret_version,
        commands_enabled=commands_enabled,
        capabilities=capabilities,
    )


def _required_header(exchange: Exchange, name: str) -> str:
    if value := exchange.header(name.lower().encode()):
        return value
    raise Refusal(401, "invalid_signature", f"The header {name} is missing.")


def _parse(body: bytes, serializer: type[Serializer]) -> dict[str, Any]:
    fields = serializer(data=parse_object(body))
    if not fields.is_valid():
        raise invalid_fields(fields.errors)
    return fields.validated_data
