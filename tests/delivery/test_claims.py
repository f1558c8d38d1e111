from apps.delivery.outbox import claim_due
from tests.support.cast import make_connector
from tests.support.ledger import make_due_delivery


def test_a_worker_claims_only_what_it_has_room_for_and_is_not_sending(database, agent, connector):
    if database.worker.running:
        database.worker.stop()
    busy = make_connector(agent)
    _, in_hand, first, second = (make_due_delivery(each).pk for each in [busy, *[connector] * 3])

    def claimed(most):
        return [
            each.delivery_id for each in claim_due(most=most, busy_connectors=[busy.pk], in_hand=[in_hand])
        ]

    assert [claimed(most) for most in (0, 1, 16, 16)] == [[], [first], [second], []]
