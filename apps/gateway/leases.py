"""One worker at a time fetches a connection's messages."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from apps.connectors.actions import can_load
from apps.connectors.models import Connector, Listener
from apps.connectors.platforms import PLATFORMS
from apps.connectors.setup import needs_listener
from formation.database.compiled import Compiled

LEASE_SECONDS = 8


@Compiled
def _candidates() -> QuerySet[Connector]:
    return Connector.objects.live().filter(kind__in=[kind for kind in PLATFORMS if PLATFORMS[kind].listening])


def hold_leases(holder: UUID) -> list[Connector]:
    """Renew the holder's leases and take every free one. Return the connections that it now holds."""
    wanted = [
        connector for connector in _candidates.all() if can_load(connector) and needs_listener(connector)
    ]
    if not wanted:
        return []
    until = Now() + timedelta(seconds=LEASE_SECONDS)
    leases = Listener.objects.filter(connector__in=wanted)
    existing = set(leases.values_list("pk", flat=True))
    new = [
        Listener(connector=one, holder=holder, held_until=until) for one in wanted if one.pk not in existing
    ]
    Listener.objects.bulk_create(new, ignore_conflicts=True)
    leases.filter(Q(holder=holder) | Q(held_until__lt=Now())).update(holder=holder, held_until=until)
    held = set(leases.filter(holder=holder).values_list("pk", flat=True))
    return [connector for connector in wanted if connector.pk in held]


def report(holder: UUID, connector_id: UUID, error: str) -> None:
    Listener.objects.filter(pk=connector_id, holder=holder).exclude(error=error).update(error=error)


def release_leases(holder: UUID) -> None:
    Listener.objects.filter(holder=holder).delete()
