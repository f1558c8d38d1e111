"""What every signed route does first: find the installation, check the signature, and parse the body."""

import asyncio
import hmac
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from rest_framework.serializers import Serializer

from apps.connectors.capabilities import Capability, require
from apps.connectors.faults import noting_refusals
from apps.connectors.signing import CLOCK_TOLERANCE_SECONDS, signature
from formation.database import Outage, fetch
from formation.encryption import MissingKey, decrypt
from formation.errors import Refusal, internal_error, invalid_fields, unavailable
from formation.json_body import parse_object
from formation.metrics import REFUSALS
from formation.plain_http import (
    App,
    ClientLeft,
    Exchange,
    Headers,
    ReaderStalled,
    Receive,
    Scope,
    Send,
    header_in,
)

logger = logging.getLogger(__name__)

_HEADERS = ("X-Mesh-Install", "X-Mesh-Timestamp", "X-Mesh-Signature")
_INSTALLATION = """
    SELECT agent_id, secret, secret_version, commands_enabled, capabilities,
        (SELECT enabled FROM agents_agent WHERE id = agent_id)
    FROM connectors_connector WHERE id = %s AND kind = 'generic' AND removed_at IS NULL
"""
# A large body is in memory only from being verified to being stored, a few times over. The others wait on disk:
# parsing holds the interpreter, so two at once would double every other reader's delay.
_large_body_in_memory = asyncio.Lock()


@dataclass(frozen=True, kw_only=True, slots=True)
class Installation:
    id: UUID
    agent_id: UUID
    secret_version: int
    commands_enabled: bool
    capabilities: list[str]


class _Stored(NamedTuple):
    agent_id: UUID
    encrypted_secret: str
    secret_version: int
    commands_enabled: bool
    capabilities: list[str]
    agent_enabled: bool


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


def signed_route(
    serializer: type[Serializer], *, large_with: Capability | None = None
) -> Callable[[SignedView], App]:
    """Make an ASGI app of a view, which gets the installation and the fields that `serializer` validated.

    A connection that has the capability `large_with` may send a large body.
    """

    def decorate(view: SignedView) -> App:
        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            exchange = Exchange(scope, receive, send)
            with suppress(ClientLeft, ReaderStalled):
                try:
                    if scope["method"] != "POST":
                        raise Refusal(405, "method_not_allowed", "Send a POST.", allow="POST")
                    if large_with:
                        await _serve_large(exchange, serializer, view, large_with)
                    else:
                        await _serve(exchange, serializer, view)
                    return
                except Refusal as raised:
                    refusal = raised
                except Outage:
                    if exchange.started:
                        raise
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
    body = await exchange.read_body()
    install_id, row = await _claimed_installation(exchange.scope["headers"])
    async with noting_refusals(install_id):
        installation, fields = _authenticate(exchange, body, install_id, row), _parse(body, serializer)
        del body, row  # A subscription would hold them for as long as it is open.
        await view(exchange, installation, fields)


async def _serve_large(
    exchange: Exchange, serializer: type[Serializer], view: SignedView, capability: Capability
) -> None:
    install_id, row = await _claimed_installation(exchange.scope["headers"])
    if capability not in row.capabilities:
        try:
            await _serve(exchange, serializer, view)
        except Refusal as refusal:
            if refusal.code == "too_large":
                require(capability, row.capabilities)
            raise
        return
    with await exchange.spool_body() as file:

        def verified() -> tuple[Installation, dict[str, Any]]:
            body = file.read()
            return _authenticate(exchange, body, install_id, row), _parse(body, serializer)

        async with _large_body_in_memory:
            # The secret may have been replaced while the body arrived.
            install_id, row = await _claimed_installation(exchange.scope["headers"])
            async with noting_refusals(install_id):
                await view(exchange, *await asyncio.to_thread(verified))


async def admit_large_body(headers: Headers, capability: Capability) -> None:
    """What can be judged before the body, which the signature covers, has arrived."""
    try:
        install_id, row = await _claimed_installation(headers)
    except Outage:
        raise unavailable() from None
    async with noting_refusals(install_id):
        require(capability, row.capabilities)


async def _claimed_installation(headers: Headers) -> tuple[UUID, _Stored]:
    claimed, *_ = (_required_header(headers, name) for name in _HEADERS)
    try:
        install_id = UUID(claimed)
    except ValueError:
        raise invalid_signature() from None
    found = await fetch(_INSTALLATION, [install_id])
    if not found:
        raise invalid_signature()
    return install_id, _Stored(*found[0])


def _authenticate(exchange: Exchange, body: bytes, install_id: UUID, row: _Stored) -> Installation:
    _, timestamp, offered = (_required_header(exchange.scope["headers"], name) for name in _HEADERS)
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


def _required_header(headers: Headers, name: str) -> str:
    if value := header_in(headers, name.lower().encode()):
        return value
    raise Refusal(401, "invalid_signature", f"The header {name} is missing.")


def _parse(body: bytes, serializer: type[Serializer]) -> dict[str, Any]:
    fields = serializer(data=parse_object(body))
    try:
        if not fields.is_valid():
            raise invalid_fields(fields.errors)
        return dict(fields.validated_data)
    finally:
        # A serializer and its fields refer to each other, so it would hold an upload until the next collection.
        vars(fields).clear()
