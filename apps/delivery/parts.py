"""Writes to a chat delivery's parts. A reservation commits before the call that it stands for."""

from contextlib import suppress
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now

from apps.connectors.chat.types import Content
from apps.conversations.locking import lock
from apps.conversations.models import Conversation, disclosable
from apps.delivery.models import Delivery, DeliveryPart
from apps.delivery.outbox import Claim
from apps.delivery.outcomes import Postponed, Withheld
from apps.native.actions import set_status
from apps.native.models import Preview


def _lock_conversation_of(delivery_id: UUID) -> None:
    """First, as an erasure does. Once that has happened there is nothing to lock, and nothing to write to."""
    with suppress(Conversation.DoesNotExist):
        lock(Delivery.objects.filter(pk=delivery_id).values_list("conversation", flat=True).first())


def _lock_held(claim: Claim) -> Delivery:
    _lock_conversation_of(claim.delivery_id)
    return claim.held().select_for_update(no_key=True).get()


def stored_parts(claim: Claim) -> list[DeliveryPart]:
    return list(DeliveryPart.objects.filter(delivery_id=claim.delivery_id).defer("content"))


@transaction.atomic
def store_parts(claim: Claim, contents: list[Content]) -> list[DeliveryPart]:
    """Stored, so that a delivery which is resumed after an upgrade is still cut in the same places."""
    delivery = _lock_held(claim)
    return DeliveryPart.objects.bulk_create(
        DeliveryPart(delivery=delivery, number=number, content=content)
        for number, content in enumerate(contents, 1)
    )


@transaction.atomic
def take_content(claim: Claim, part: DeliveryPart, *, reserve: bool) -> Content:
    """Read the text and judge disclosure in one statement. Raises `Delivery.DoesNotExist` if the claim is lost."""
    delivery = _lock_held(claim)
    stored = DeliveryPart.objects.filter(pk=part.pk)
    status, content, allowed = stored.values_list(
        "status", "content", disclosable("delivery__conversation_id")
    ).get()
    if status == DeliveryPart.Status.SENT:
        raise Postponed("An earlier try has sent a part meanwhile.", after=0)
    if delivery.carries_text and not allowed:
        raise Withheld
    if reserve:
        stored.update(status=DeliveryPart.Status.RESERVED, reserved_at=Now())
    return content


def message_with_buttons(decided: Delivery) -> str | None:
    """The platform's id for the message that asked, if it was sent."""
    asked = DeliveryPart.objects.filter(
        delivery__run=decided.run_id,
        delivery__kind=Delivery.Kind.INPUT,
        delivery__input=decided.input_id,
    )
    return asked.values_list("message_id", flat=True).last()


def seconds_since_reserved(part: DeliveryPart) -> float:
    return (
        DeliveryPart.objects.values_list(Now() - F("reserved_at"), flat=True).get(pk=part.pk).total_seconds()
    )


def mark(part: DeliveryPart, status: DeliveryPart.Status) -> None:
    part.status = status
    DeliveryPart.objects.filter(pk=part.pk, status=DeliveryPart.Status.RESERVED).update(status=status)


@transaction.atomic
def mark_sent(part: DeliveryPart, message_id: str, replaced: Preview | None = None) -> None:
    """Even if the claim is lost: whoever holds it now needs to know."""
    _lock_conversation_of(part.delivery_id)
    part.status = DeliveryPart.Status.SENT
    DeliveryPart.objects.filter(pk=part.pk).update(status=part.status, message_id=message_id, content=None)
    if replaced:
        set_status(replaced, Preview.Status.REPLACED)


def reset_parts(delivery: Delivery) -> None:
    """An operator wants it sent again: all of it if it arrived, otherwise what may be missing."""
    _lock_conversation_of(delivery.pk)
    DeliveryPart.objects.filter(delivery=delivery, delivery__status=Delivery.Status.DELIVERED).delete()
    delivery.parts.filter(status=DeliveryPart.Status.UNKNOWN).update(status=DeliveryPart.Status.PENDING)
