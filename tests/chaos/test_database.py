"""The faults that campaigns found between a process and Postgres."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from django.db import OperationalError, connection, transaction

from apps.conversations.locking import locked
from apps.conversations.models import Conversation
from formation.database import base
from tests.chaos.relay import POOLERS_ERROR, Relay
from tests.support.waiting import PATIENCE


@pytest.mark.parametrize("on_waking", [lambda row: None, Conversation.save], ids=["commits", "writes"])
def test_a_frozen_process_loses_its_locks_and_wakes_to_an_outage(connector, monkeypatch, on_waking):
    conversation = Conversation.objects.create(connector=connector, key="frozen", audience="private")
    monkeypatch.setattr(base, "IDLE_TRANSACTION_SECONDS", 1)
    holding, woken = threading.Event(), threading.Event()

    def freeze():
        try:
            with locked(conversation.pk) as row:
                row.revoked = True
                row.save()
                holding.set()
                woken.wait(PATIENCE)
                on_waking(row)
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        frozen = threads.submit(freeze)
        assert holding.wait(PATIENCE)
        with locked(conversation.pk) as successor:
            assert not successor.revoked
        woken.set()
        assert isinstance(frozen.exception(), OperationalError)


@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_a_connection_that_a_pooler_loses_in_a_transaction_is_an_outage(database, ending):
    with Relay(database.postgres.port, last_words=POOLERS_ERROR) as pooler:
        pooled = base.DatabaseWrapper(
            {**connection.settings_dict, "PORT": pooler.port, "OPTIONS": {}}, "pooled"
        )
        with closing(pooled), connection.cursor() as operator:
            pooled.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
            operator.execute("SELECT pg_terminate_backend(%s, 10000)", [pooled.connection.info.backend_pid])
            with pytest.raises(OperationalError):
                getattr(pooled, ending)()


def test_the_limit_on_idling_ends_with_its_transaction(database):
    def limit():
        with connection.cursor() as cursor:
            cursor.execute("SHOW idle_in_transaction_session_timeout")
            return cursor.fetchone()[0]

    with transaction.atomic():
        assert limit() == "10s"
    with connection.schema_editor():
        assert limit() == "0"
    assert limit() == "0"


def test_the_first_query_succeeds_when_every_pooled_connection_is_dead(database):
    Conversation.objects.exists()
    connection.close()
    pool = connection.pool
    pooled = [pool.getconn(PATIENCE) for _ in range(pool.max_size - 1)]
    with psycopg.connect(database.postgres.url, autocommit=True) as operator:
        for each in pooled:
            pool.putconn(each)
            operator.execute("SELECT pg_terminate_backend(%s)", [each.info.backend_pid])
    assert not Conversation.objects.filter(key="none such").exists()
