from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.db.models.functions import Now

from apps.conversations.locking import locked
from apps.delivery import parts
from apps.delivery.models import Delivery
from apps.delivery.outbox import LEASE, claim_due
from tests.support.ledger import make_run
from tests.support.waiting import eventually


def waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM pg_locks WHERE NOT granted")
        return cursor.rowcount


def test_parts_wait_for_an_erasure_and_are_then_not_stored(database, connector):
    if database.worker.running:
        database.worker.stop()
    run = make_run(connector)
    run.deliveries.create(conversation=run.conversation, kind="reply", give_up_at=Now() + LEASE)
    [claim] = claim_due(most=1, busy_connectors=[], in_hand=[])

    def store():
        try:
            parts.store_parts(claim, [{"text": "Hello."}])
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads, locked(run.conversation_id) as conversation:
        storing = threads.submit(store)
        eventually(waits_for_a_lock)
        conversation.delete()
    with pytest.raises(Delivery.DoesNotExist):
        storing.result()
