"""A database of a test's own, for commands that touch every row and for migrating backwards."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
from django.db import connection, transaction

from tests.support.waiting import eventually

# A database in every stack that is migrated and empty.
MIGRATED = "migrated"


def sql(statement, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


def is_waiting_for_a_lock():
    # Inside a transaction, the view would keep showing its first reading.
    sql("SELECT pg_stat_clear_snapshot()")
    return sql(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )


def race(first, second):
    """Start `second` while `first` is uncommitted, and commit once it waits for that. Returns both results."""

    def follow():
        try:
            return second()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread, transaction.atomic():
        won = first()
        following = thread.submit(follow)
        eventually(is_waiting_for_a_lock)
    return won, following.result()


def _connect_to(name):
    connection.close()
    connection.close_pool()
    connection.settings_dict["NAME"] = name


def connect_to_server(url):
    url = httpx2.URL(url)
    _connect_to(url.path[1:])
    connection.settings_dict.update(HOST=url.host, PORT=url.port, USER=url.username, PASSWORD=url.password)


@contextmanager
def _new_database(template):
    shared, name = connection.settings_dict["NAME"], f"scratch_{uuid.uuid4().hex}"
    sql(f"CREATE DATABASE {name} TEMPLATE {template}")
    _connect_to(name)
    try:
        yield name
    finally:
        _connect_to(shared)


@contextmanager
def scratch_database(stack, *, migrated=True):
    """Points the ORM at it, and yields its URL."""
    with _new_database(MIGRATED if migrated else "template1") as name:
        yield f"{stack.postgres.url.rpartition('/')[0]}/{name}"
    sql(f"DROP DATABASE {name} WITH (FORCE)")
