"""What the agent says about a chat message that starts no run."""

from uuid import uuid4

from django.db import transaction

from apps.connectors.models import Connector
from apps.conversations.actions import add_message, spoken_by
from apps.conversations.intake import Incoming, lock_or_create
from apps.conversations.models import Message
from apps.delivery.actions import enqueue, redeliver
from apps.delivery.models import Delivery


@transaction.atomic
def post_notice(connector: Connector, about: Incoming, markdown: str) -> None:
    conversation = lock_or_create(connector.pk, about)
    notice = add_message(
        conversation,
        kind=Message.Kind.NOTICE,
        key=str(uuid4()),
        text=markdown,
        format=Message.Format.MARKDOWN,
        address=about.address,
        **spoken_by(connector.agent, to=about.actor_id),
    )
    enqueue(conversation, Delivery.Kind.NOTICE, message=notice)


def resend_refused_notice(connector: Connector, about: Incoming) -> None:
    """For one that is given only once. Its reader has written again, so the platform may take it now."""
    refused = Delivery.objects.filter(
        conversation__connector=connector,
        conversation__key=about.conversation_key,
        kind=Delivery.Kind.NOTICE,
        status=Delivery.Status.FAILED,
        message__belongs_to=about.actor_id,
    )
    if latest := refused.last():
        redeliver(latest)
