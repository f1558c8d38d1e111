"""Each worker's loop over the outbox. It is apart from the turn, so a dead destination delays no run."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from apps.connectors.models import ConnectorKind
from apps.delivery import outbox
from apps.delivery.chat import send_to_chat
from apps.delivery.models import Delivery
from apps.delivery.outbox import Claim
from apps.delivery.outcomes import Postponed, Undeliverable, Withheld
from apps.delivery.webhooks import send_webhook
from formation.database import Outage, in_thread, persistently
from formation.encryption import MissingKey
from formation.logs import log_ids
from formation.loops import next_round_retries
from formation.metrics import DELIVERIES
from formation.traces import Span

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
MOST_AT_ONCE = 256
# A destination that hangs takes no more than twice this many places, and leaves the rest to others.
MOST_PER_CONNECTOR = 16
# A try that failed keeps its place this long, or a backlog that fails at once would take a whole core.
COOLING_SECONDS = 1
DRAIN_SECONDS = 15

_SPAN_ERRORS = {"pending": "postponed", "failed": "failed", "withheld": "withheld"}


class Dispatcher:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._woken = asyncio.Event()
        self._stopping = False
        self._sending: dict[asyncio.Task[bool], Claim] = {}
        self._places: Counter[UUID] = Counter()

    def wake(self) -> None:
        """From any thread. In a process that does not dispatch, the workers' poll does the job."""
        if self._loop:
            self._loop.call_soon_threadsafe(self._woken.set)

    def stop(self) -> None:
        self._stopping = True
        self._woken.set()

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        while not self._stopping:
            self._woken.clear()
            with next_round_retries("Claiming deliveries"):
                await self._start_due()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), POLL_SECONDS)
        if self._sending:
            await asyncio.wait(self._sending, timeout=DRAIN_SECONDS)
        self._loop = None

    async def _start_due(self) -> None:
        busy = [connector for connector, places in self._places.items() if places >= MOST_PER_CONNECTOR]
        most = min(MOST_AT_ONCE - len(self._sending), MOST_PER_CONNECTOR)
        # After an outage their leases have run out, but they are still being sent.
        in_hand = [claim.delivery_id for claim in self._sending.values()]
        claims = await in_thread(outbox.claim_due, most=most, busy_connectors=busy, in_hand=in_hand)
        for claim in claims:
            task = asyncio.create_task(_deliver(claim))
            self._sending[task] = claim
            self._places[claim.connector_id] += 1
            task.add_done_callback(self._finished)
        if claims and len(claims) == most:
            self._woken.set()

    def _finished(self, task: asyncio.Task[bool]) -> None:
        connector_id = self._sending.pop(task).connector_id
        if not task.cancelled() and task.result():
            self._free_place(connector_id)
            self._woken.set()
        else:
            task.get_loop().call_later(COOLING_SECONDS, self._free_place, connector_id)

    def _free_place(self, connector_id: UUID) -> None:
        self._places -= Counter([connector_id])


async def _deliver(claim: Claim) -> bool:
    """Whether it is done with."""
    ids = log_ids(delivery_id=claim.delivery_id, run_id=claim.run_id, conversation_id=claim.conversation_id)
    with ids, next_round_retries("A delivery"), suppress(Delivery.DoesNotExist):
        start = timezone.now()
        status, error, retry_after = await _try_under_lease(claim)
        if claim.run_id:
            claim.trace.record([_span_of(claim, start, status)])
        DELIVERIES.labels(claim.connector_kind, status).inc()
        if status == Delivery.Status.PENDING:
            await persistently(outbox.postpone, claim, error, seconds=retry_after)
        else:
            await persistently(outbox.finish, claim, status, error)
            return True
    return False


def _span_of(claim: Claim, start: datetime, status: str) -> Span:
    return Span(
        key=(claim.delivery_id, claim.tries),
        name=f"deliver {claim.kind}",
        start=start,
        end=timezone.now(),
        is_request=True,
        error_type=_SPAN_ERRORS.get(status, ""),
        attributes={
            "formation.run.id": str(claim.run_id),
            "formation.connector.kind": claim.connector_kind,
            "formation.delivery.id": str(claim.delivery_id),
            "formation.delivery.try": claim.tries,
        },
    )


async def _try_under_lease(claim: Claim) -> tuple[str, str, float | None]:
    sending = asyncio.create_task(_try(claim))
    try:
        while not (await asyncio.wait([sending], timeout=outbox.LEASE.total_seconds() / 4))[0]:
            try:
                if not await in_thread(outbox.renew, claim):
                    raise Delivery.DoesNotExist
            except Outage:
                # Giving up would forget what has just been sent. Nothing more is sent without the database.
                logger.warning("Cannot renew a delivery's lease")
        return sending.result()
    finally:
        sending.cancel()


async def _try(claim: Claim) -> tuple[str, str, float | None]:
    try:
        await (send_webhook if claim.connector_kind == ConnectorKind.GENERIC else send_to_chat)(claim)
    except Postponed as later:
        logger.info("A delivery will be tried again: %s", later)
        return Delivery.Status.PENDING, str(later), later.after
    except MissingKey as error:
        return Delivery.Status.PENDING, str(error), None
    except Undeliverable as error:
        logger.warning("A delivery failed for good: %s", error)
        return Delivery.Status.FAILED, str(error), None
    except Withheld as error:
        return Delivery.Status.WITHHELD, str(error), None
    except (Delivery.DoesNotExist, Outage):
        raise
    except Exception:
        logger.exception("A sender failed")
        return Delivery.Status.PENDING, "Formation failed. The worker's log has the details.", None
    return Delivery.Status.DELIVERED, "", None


dispatcher = Dispatcher()
