"""Offering a run to the worker that will answer it, which then need not wait for Temporal.

A worker with room says so in the name of a LISTEN connection, and the run is offered to one such worker. With none,
it is started in the ordinary way. An offer is a hint: the sweeper starts a run whose offer was lost.
"""

import hashlib
from contextlib import suppress
from uuid import UUID

from django.conf import settings
from django.db import Error, connection

from apps.conversations.hints import CHANNEL
from apps.runtime.temporal.client import fairness_key, queue_turn

# The name of a frozen worker stays, but its time does not move.
_OFFER = """
    SELECT pg_notify(application_name, %s) FROM (
        SELECT application_name FROM pg_stat_get_activity(NULL)
        WHERE starts_with(application_name, %s) AND state_change > clock_timestamp() - interval '2 seconds'
            AND datid = (SELECT oid FROM pg_database WHERE datname = current_database())
        ORDER BY random() LIMIT 1
    ) chosen
"""
_HINT_AND_OFFER = f"SELECT pg_notify('{CHANNEL}', %s), (SELECT count(*) FROM ({_OFFER} OFFSET 0) offered)"


def start_turn(run_id: UUID, *, connector_id: UUID, actor_id: str, topic: str) -> None:
    """Call it once the run is committed. It wakes the `topic`'s readers too, does not wait, and never raises."""
    sender = fairness_key(connector_id, actor_id)
    if settings.FORMATION_LISTEN_DATABASE_URL:
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute(_HINT_AND_OFFER, [topic, f"{run_id} {sender}", listener_prefix()])
            if cursor.fetchone()[1]:
                return
    queue_turn(run_id, sender=sender)


def listener_prefix() -> str:
    """How the connection of a worker with room is named."""
    return f"formation_room_{hashlib.blake2s(settings.FORMATION_TASK_QUEUE.encode(), digest_size=4).hexdigest()}_"
