"""Claiming and finishing deliveries. A claim is a lease, so a dead worker's deliveries pass to another."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Now

from apps.connectors.models import ConnectorKind
from apps.conversations.models import Message, disclosable
from apps.delivery.models import Delivery
from apps.delivery.outcomes import Postponed, Withheld
from formation.database.compiled import Compiled, among
from formation.traces import RunTrace

LEASE = timedelta(seconds=8)
MAX_BACKOFF_SECONDS = 600


@dataclass(frozen=True)
class Claim:
    delivery_id: UUID
    tries: int
    run_id: UUID | None
    conversation_id: UUID
    connector_id: UUID
    connector_kind: str
    kind: str
    traceparent: str | None

    @property
    def trace(self) -> RunTrace:
        return RunTrace(self.run_id or self.delivery_id, self.traceparent or "")

    @property
    def backoff_seconds(self) -> float:
        return min(2 ** min(self.tries - 1, 16), MAX_BACKOFF_SECONDS)

    def held(self) -> QuerySet[Delivery]:
        """The delivery, unless it was erased or claimed again."""
        return _held(self.delivery_id, self.tries)


def _held(delivery_id: UUID, tries: int) -> QuerySet[Delivery]:
    return Delivery.objects.filter(pk=delivery_id, tries=tries, status=Delivery.Status.PENDING)


def claim_due(*, most: int, busy_connectors: list[UUID], in_hand: list[UUID]) -> list[Claim]:
    return _claim(most, busy_connectors, in_hand) if _any_due.all() else []


@Compiled
def _any_due() -> QuerySet[Delivery, UUID]:
    due = Delivery.objects.filter(status=Delivery.Status.PENDING, due_at__lte=Now())
    return due.order_by("due_at").values_list("pk", flat=True)[:1]


@transaction.atomic
def _claim(most: int, busy_connectors: list[UUID], in_hand: list[UUID]) -> list[Claim]:
    claims = [Claim(*row) for row in _claimable.all(busy_connectors, in_hand, most=most)]
    Delivery.objects.filter(pk__in=[claim.delivery_id for claim in claims]).update(
        tries=F("tries") + 1, claimed_until=Now() + LEASE
    )
    return claims


@Compiled
def _claimable(busy_connectors: list[UUID], in_hand: list[UUID]) -> QuerySet[Delivery, Any]:
    pending = Delivery.objects.filter(status=Delivery.Status.PENDING)
    earlier = pending.filter(conversation=OuterRef("conversation"), created_at__lt=OuterRef("created_at"))
    # A chat reads in order, whatever that takes. A webhook that keeps refusing one delivery still gets the next.
    waits_its_turn = Exists(earlier.filter(error="")) | (
        Exists(earlier) & ~Q(conversation__connector__kind=ConnectorKind.GENERIC)
    )
    return (
        pending.filter(Q(claimed_until=None) | Q(claimed_until__lt=Now()), ~waits_its_turn, due_at__lte=Now())
        .filter(~among("conversation__connector", busy_connectors), ~among("pk", in_hand))
        .select_for_update(skip_locked=True, no_key=True, of=["self"])
        .order_by("due_at")
        .values_list(
            "pk",
            F("tries") + 1,
            "run",
            "conversation",
            "conversation__connector",
            "conversation__connector__kind",
            "kind",
            "run__traceparent",
        )
    )


def renew(claim: Claim) -> bool:
    return bool(claim.held().exclude(claimed_until=None).update(claimed_until=Now() + LEASE))


@Compiled
def _with_text(delivery_id: UUID, tries: int) -> QuerySet[Any]:
    partial = Message.objects.filter(
        disclosable("conversation_id"),
        run=OuterRef("run"),
        cut_short=True,
        attempt_id=None,
    )
    return (
        _held(delivery_id, tries)
        .select_related("conversation__connector__agent", "run__question", "message", "input")
        .annotate(disclosable=disclosable("conversation_id"), cut_reply=Subquery(partial.values("text")[:1]))
    )


def load(claim: Claim) -> Delivery:
    """Read the text and judge disclosure in one statement. Raises `Delivery.DoesNotExist` if the claim is lost."""
    delivery = _with_text.get(claim.delivery_id, claim.tries)
    delivery.partial_text = delivery.cut_reply
    connector = delivery.conversation.connector
    if connector.kind == ConnectorKind.GENERIC and not (connector.agent.enabled or connector.removed_at):
        # An app that has only its webhook would otherwise never hear how its runs ended.
        raise Postponed("The agent is disabled.")
    # Other kinds hold no text of the model's, and a failure is worth hearing of even when disclosure caused it.
    answers_there = connector.agent.enabled and not connector.removed_at
    if not (delivery.disclosable if delivery.carries_text else answers_there):
        raise Withheld
    return delivery


def finish(claim: Claim, status: str, error: str = "") -> None:
    claim.held().update(status=status, error=error, claimed_until=None, finished_at=Now())


def postpone(claim: Claim, error: str, *, seconds: float | None) -> None:
    if seconds is None:
        seconds = claim.backoff_seconds
    in_window = claim.held().filter(give_up_at__gt=Now())
    if not in_window.update(error=error, claimed_until=None, due_at=Now() + timedelta(seconds=seconds)):
        finish(claim, Delivery.Status.FAILED, error)
