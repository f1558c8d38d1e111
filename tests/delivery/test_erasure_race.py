from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from apps.conversations.locking import locked
from apps.delivery import parts
from apps.delivery.models import Delivery
from apps.delivery.outbox import claim_due
from tests.support.ledger import make_due_delivery
from tests.support.scratch import is_waiting_for_a_lock
from tests.support.waiting import eventually


def test_parts_wait_for_an_erasure_and_are_then_not_stored(database, connector):
    if database.worker.running:
        database.worker.stop()
    delivery = make_due_delivery(connector)
    [claim] = claim_due(most=1, busy_connectors=[], in_hand=[])

    def store():
        try:
            parts.store_parts(claim, [{"text": "Hello."}])
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads, locked(delivery.conversation_id) as conversation:
        storing = threads.submit(store)
        eventually(is_waiting_for_a_lock)
        conversation.delete()
    with pytest.raises(Delivery.DoesNotExist):
        storing.result()
