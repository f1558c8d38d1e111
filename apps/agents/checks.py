"""System checks of the keys and sizes that every process depends on."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.checks import Error, Tags, Warning, register
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from apps.agents.credentials import encrypted_fields
from formation import traces
from formation.encryption import MissingKey, decrypt, keyring
from formation.private_hosts import allowed_host

_DAY = 24 * 3600
# The least and the most that work, and the default.
_RANGES = {
    "FORMATION_DATABASE_POOL_SIZE": (1, 1000, 5),
    "FORMATION_RUN_LEDGER_RETENTION_DAYS": (0, 36_500, 30),
    "FORMATION_WORKER_CONCURRENCY": (2, 100_000, 500),
    "FORMATION_WORKER_GRACE_SECONDS": (0, _DAY, 600),
    "FORMATION_TOOL_TIMEOUT_SECONDS": (0.01, _DAY, 60),
    "FORMATION_PREVIEW_INTERVAL_SECONDS": (0, _DAY, 3),
    "FORMATION_STREAM_LIFETIME_SECONDS": (0.01, 120, 120),
    "FORMATION_STREAM_HEARTBEAT_SECONDS": (0.01, 15, 15),
    "MESH_GENERIC_MAX_STREAMS": (1, 1_000_000, 128),
    "MESH_GENERIC_MAX_STREAMS_PER_INSTALL": (1, 1_000_000, 16),
}
_METRICS_TOKEN_CHARACTERS = 16


@register()
def encryption_keys(**_: Any) -> Iterator[Error]:
    try:
        keyring()
    except ImproperlyConfigured:
        yield Error(
            "FORMATION_ENCRYPTION_KEYS holds something that is not a key.",
            hint="Give 32-byte keys in base64, separated by commas. Make one with: openssl rand -base64 32",
            id="formation.E001",
        )


@register()
def numbers(**_: Any) -> Iterator[Error]:
    for name, (least, most, default) in _RANGES.items():
        if not least <= getattr(settings, name) <= most:
            yield Error(
                f"{name} is {getattr(settings, name)}.",
                hint=f"Use a value from {least:,} to {most:,}, or unset it to get {default}.",
                id="formation.E002",
            )


@register()
def private_hosts(**_: Any) -> Iterator[Error]:
    for number, entry in enumerate(settings.FORMATION_ALLOWED_PRIVATE_HOSTS, 1):
        try:
            allowed_host(entry)
        except ValueError:
            # Not quoted, as a pasted URL may hold a password.
            yield Error(
                f"Entry {number} of FORMATION_ALLOWED_PRIVATE_HOSTS is not a host name, an address or a network.",
                hint="Write it like tools.internal, *.svc.cluster.local, 127.0.0.1:8096 or 10.0.0.0/24.",
                id="formation.E005",
            )


@register()
def traces_can_be_sent(**_: Any) -> Iterator[Warning]:
    """Not an error, because a platform may set these variables for every program that it runs."""
    if traces.is_asked_for() and (obstacle := traces.obstacle()):
        yield Warning(
            "OTEL_EXPORTER_OTLP_ENDPOINT is set, but no traces will be sent.",
            hint=obstacle,
            id="formation.W020",
        )


@register(Tags.security, deploy=True)
def metrics_token(**_: Any) -> Iterator[Warning]:
    if 0 < len(settings.FORMATION_METRICS_TOKEN) < _METRICS_TOKEN_CHARACTERS:
        yield Warning(
            "FORMATION_METRICS_TOKEN is short enough to guess.",
            hint="Make one with: openssl rand -hex 24",
            id="formation.W001",
        )


@register(Tags.database, deploy=True)
def stored_credentials(databases: Any = None, **_: Any) -> Iterator[Warning]:
    if not databases or any(encryption_keys()):
        return
    for field in encrypted_fields():
        try:
            for stored in filter(None, field.model._base_manager.values_list(field.name, flat=True)):
                decrypt(stored)
        except MissingKey:
            yield Warning(
                f"No key decrypts the {field.verbose_name} of some {field.model._meta.verbose_name_plural}.",
                hint="Add the earlier key to FORMATION_ENCRYPTION_KEYS. reencrypt names the rows.",
                id="formation.W002",
            )
        except DatabaseError:
            yield Warning(
                "The stored credentials cannot be read.",
                hint="Check DATABASE_URL, and run migrate.",
                id="formation.W003",
            )
            return
