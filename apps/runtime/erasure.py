"""Taking one actor out of a conversation that others go on with."""

from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.db.models import Min

from apps.conversations.erased import remember_erased
from apps.conversations.locking import locked
from apps.conversations.models import UNFINISHED, Conversation, Message
from apps.conversations.parts import as_stored
from apps.conversations.people import messages_about, quoting
from apps.runtime.actions import erase_conversation
from apps.runtime.models import Attempt
from apps.runtime.prompt.summaries import discard_summaries
from apps.runtime.turn import finish
from apps.streaming.actions import drop_runs


def erase_from_shared(conversation_id: UUID, *, actor_id: str) -> None:
    """Their messages go with the runs that answered them, and the conversation too if that leaves it empty."""
    with suppress(Conversation.DoesNotExist), locked(conversation_id) as conversation:
        messages = messages_about(actor_id).filter(conversation=conversation)
        runs = conversation.runs.filter(question__in=messages)
        finish.stop_all(runs)
        mentions = quoting(actor_id).filter(conversation=conversation)
        shown = messages.filter(kind=Message.Kind.INCOMING) | mentions
        if (first := shown.aggregate(first=Min("position"))["first"]) is not None:
            discard_summaries(conversation, since=first)
            _erase_quotations(conversation, since=first)
        for mention in mentions:
            _remove_quotes(mention, actor_id)
        remember_erased(conversation, messages)
        drop_runs(conversation, runs.values_list("pk", flat=True))
        messages.delete()
        # To erase a revoked one would let the agent answer there again.
        if not (conversation.revoked or conversation.messages.exists()):
            erase_conversation(conversation.pk)


def _remove_quotes(message: Message, actor_id: str) -> None:
    asides = [
        replace(aside, quotes=others)
        for aside in message.asides
        if (others := [quote for quote in aside.quotes if quote["actor_id"] != actor_id])
    ]
    message.parts = as_stored([*message.files, *asides])
    message.save(update_fields=["parts"])


def _erase_quotations(conversation: Conversation, *, since: int) -> None:
    """These runs were shown the erased text. A model's reasoning or a provider's error may repeat it."""
    later = Attempt.objects.filter(run__conversation=conversation, run__number__gte=since)
    # Any other request is stored whole.
    later.exclude(request__has_key="recipe").update(request=None)
    later.exclude(error_detail="").update(error_detail="")
    # A turn under way still needs its own.
    later.exclude(run__status__in=UNFINISHED).update(response=None)
