"""Telling an outage, which says nothing about the statement, from an error that trying again would only repeat."""

import os
import socket
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import django.db
import psycopg

_READ_ONLY = "25006"
_OUTAGE_STATES = (
    "08",  # The connection failed.
    _READ_ONLY,  # A standby, as after a failover.
    "25P03",  # Ended for idling in a transaction.
    "25P04",  # Ended by `transaction_timeout`.
    "40001",  # Rolled back to make way for another transaction: a serialization failure, or a deadlock.
    "40P01",
    "53000",  # Out of resources: in general, disk, memory and connections.
    "53100",
    "53200",
    "53300",
    "55P03",  # `lock_timeout`.
    "57014",  # `statement_timeout`, or cancelled by an operator.
    "57P",  # Stopping, crashed or starting.
    "58",  # The server's own I/O failed.
)

_connections: WeakSet[psycopg.BaseConnection[Any]] = WeakSet()


class Outage(django.db.OperationalError):
    """Postgres is unreachable, read-only, full or too busy, so trying again later is right."""


def raise_if_outage(error: BaseException | None, connection: psycopg.BaseConnection[Any] | None) -> None:
    if not isinstance(error, psycopg.Error):
        return
    if connection and error.sqlstate == _READ_ONLY:
        # It would stay with the standby. A new one may find the primary.
        _hang_up(connection)
    # Whatever psycopg calls the error: PgBouncer adds its own to Postgres's.
    lost = connection is not None and connection.broken
    unanswered = not error.sqlstate and isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
    if lost or unanswered or (error.sqlstate or "").startswith(_OUTAGE_STATES):
        raise Outage(*error.args) from error


def track(connection: psycopg.BaseConnection[Any]) -> None:
    _connections.add(connection)


def hang_up_all() -> None:
    """Ends the statements that wait on a peer which neither answers nor closes, on whichever thread they wait."""
    for connection in list(_connections):
        _hang_up(connection)


def _hang_up(connection: psycopg.BaseConnection[Any]) -> None:
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as line:
        line.shutdown(socket.SHUT_RDWR)
