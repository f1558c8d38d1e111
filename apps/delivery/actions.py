from datetime import timedelta

from django.db import transaction
from django.db.models.functions import Now

from apps.connectors.capabilities import Capability
from apps.connectors.models import Connector, ConnectorKind
from apps.conversations.actions import add_run_message
from apps.conversations.models import Conversation, Input, Message, Run
from apps.delivery.dispatcher import dispatcher
from apps.delivery.models import Delivery
from apps.delivery.parts import reset_parts

Kind = Delivery.Kind

RETRY_WINDOW = timedelta(hours=24)

_FOR_SUPPORT = (Kind.MESSAGE, Kind.HANDOVER, Kind.APPROVAL, Kind.APPROVAL_ENDED)
_FOR_CHATS_ONLY = (Kind.AWAITING_APPROVAL, Kind.RUN_CANCELLED, Kind.NOTICE, Kind.NEW_CHAT)


def _is_wanted(connector: Connector, kind: str) -> bool:
    if connector.kind != ConnectorKind.GENERIC:
        return kind not in _FOR_SUPPORT
    if kind in (Kind.APPROVAL, Kind.APPROVAL_ENDED) and Capability.HANDOVER not in connector.capabilities:
        return False
    return bool(connector.webhook_url) and kind not in _FOR_CHATS_ONLY


def enqueue(
    conversation: Conversation,
    kind: str,
    *,
    run: Run | None = None,
    message: Message | None = None,
    input: Input | None = None,
) -> None:
    """Call it in the transaction that commits what is to be delivered, so that neither exists alone."""
    connector = conversation.connector
    if not _is_wanted(connector, kind):
        return
    if kind == Kind.RUN_FAILED and message:
        # A failure must be heard of even if its text is withheld, so its delivery holds none.
        # A chat gets the text as it would any reply. A webhook's is looked up at each try.
        if connector.kind != ConnectorKind.GENERIC:
            enqueue(conversation, Kind.REPLY, run=run, message=message)
        message = None
    conversation.deliveries.create(
        kind=kind, run=run, message=message, input=input, give_up_at=Now() + RETRY_WINDOW
    )
    transaction.on_commit(dispatcher.wake)


def pass_to_people(conversation: Conversation, message: Message) -> None:
    """For a message that a pause keeps the agent from answering. The app's own are in no webhook."""
    if message.role == Message.Role.USER:
        enqueue(conversation, Kind.MESSAGE, message=message)


def post_progress(run: Run, *, key: str, text: str) -> None:
    notice = add_run_message(run, kind=Message.Kind.PROGRESS, key=key, text=text)
    enqueue(run.conversation, Kind.PROGRESS, run=run, message=notice)


@transaction.atomic
def redeliver(delivery: Delivery) -> None:
    """Try again now, under the same id and with a new retry window. Disclosure is judged afresh."""
    reset_parts(delivery)
    Delivery.objects.filter(pk=delivery.pk).update(
        status=Delivery.Status.PENDING, due_at=Now(), give_up_at=Now() + RETRY_WINDOW, finished_at=None
    )


def earlier_answer_is_unsent(run: Run) -> bool:
    """A preview begun now would stand among that answer's parts."""
    return run.conversation.deliveries.filter(status=Delivery.Status.PENDING).exclude(run=run).exists()
