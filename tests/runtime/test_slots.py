import asyncio

from apps.runtime.worker import slots
from apps.runtime.worker.database_watch import DatabaseWatch


class Started:
    def __init__(self, permit):
        self.permit = permit


async def test_a_worker_takes_no_more_steps_until_it_has_started_those_it_has(monkeypatch):
    """Or they would wait inside the SDK until their heartbeats timed out."""
    monkeypatch.setattr(slots, "EMPTY_QUEUE_SECONDS", -1)
    supplier = slots.StepSlots(500, DatabaseWatch())
    asked = [await supplier.reserve_slot(None) for _ in range(slots.MOST_ASKED_FOR)]
    *unasked, one_more = [supplier.try_reserve_slot(None) for _ in range(slots.MOST_UNASKED + 1)]
    assert all(unasked) and one_more is None
    asking = asyncio.create_task(supplier.reserve_slot(None))
    done, _ = await asyncio.wait([asking], timeout=5 * slots.RECHECK_SECONDS)
    assert not done

    supplier.mark_slot_used(Started(asked[0]))
    supplier.mark_slot_used(Started(unasked[0]))
    assert await asking and supplier.try_reserve_slot(None)
