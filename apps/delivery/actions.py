from datetime import timedelta

from django.db import transaction
from django.db.models.functions import Now

from apps.connectors.models import Kind
from apps.conversations.models import Confirmation, Message, Run
from apps.delivery.dispatcher import dispatcher
from apps.delivery.models import Delivery
from apps.delivery.parts import reset_parts

RETRY_WINDOW = timedelta(hours=24)

_WEBHOOK_KINDS = (
    *(Delivery.Kind.REPLY, Delivery.Kind.PROGRESS, Delivery.Kind.RUN_FAILED),
    *(Delivery.Kind.INPUT, Delivery.Kind.INPUT_DECIDED),
)


def enqueue(
    run: Run, kind: str, message: Message | None = None, *, confirmation: Confirmation | None = None
) -> None:
    """Call it in the transaction that commits what is to be delivered, so that neither exists alone."""
    connector = run.conversation.connector
    if connector.kind == Kind.GENERIC and not (connector.webhook_url and kind in _WEBHOOK_KINDS):
        return
    if kind == Delivery.Kind.RUN_FAILED and message:
        # A failure must be heard of even if its text is withheld, so its delivery holds none.
        # A chat gets the text as it would any reply. A webhook's is looked up at each try.
        if connector.kind != Kind.GENERIC:
            enqueue(run, Delivery.Kind.REPLY, message)
        message = None
    Delivery.objects.create(
        conversation_id=run.conversation_id,
        run=run,
        kind=kind,
        message=message,
        confirmation=confirmation,
        give_up_at=Now() + RETRY_WINDOW,
    )
    transaction.on_commit(dispatcher.wake)


@transaction.atomic
def redeliver(delivery: Delivery) -> None:
    """Try again now, under the same id and with a new retry window. Disclosure is judged afresh."""
    reset_parts(delivery)
    Delivery.objects.filter(pk=delivery.pk).update(
        status=Delivery.Status.PENDING, due_at=Now(), give_up_at=Now() + RETRY_WINDOW, finished_at=None
    )


def earlier_answer_is_unsent(run: Run) -> bool:
    """A preview begun now would stand among that answer's parts."""
    return run.conversation.deliveries.filter(
        status=Delivery.Status.PENDING, run__number__lt=run.number
    ).exists()
