"""Taking one actor out of a conversation that others go on with."""

from contextlib import suppress
from dataclasses import asdict
from uuid import UUID

from django.db.models import Max, Min, Q

from apps.conversations.locking import locked
from apps.conversations.models import UNFINISHED, Conversation, overhearing, written_by
from apps.runtime.actions import cancel_runs, erase_conversation
from apps.runtime.models import Attempt
from apps.runtime.prompt.history import HistoryCuts
from apps.streaming.actions import drop_runs


def erase_from_shared(conversation_id: UUID, *, actor_id: str) -> None:
    """Their messages go with the runs that answered them, and the conversation too if that leaves it empty."""
    with suppress(Conversation.DoesNotExist), locked(conversation_id) as conversation:
        messages = written_by(actor_id).filter(conversation=conversation)
        runs = conversation.runs.filter(question__in=messages)
        cancel_runs(runs.filter(status__in=UNFINISHED))
        mentions = overhearing(actor_id).filter(conversation=conversation)
        shown = conversation.runs.filter(Q(question__in=messages) | Q(question__in=mentions))
        if first := shown.aggregate(first=Min("number"))["first"]:
            _erase_quotations(conversation, since=first)
        for mention in mentions:
            others = [one for one in mention.thread["messages"] if one["actor_id"] != actor_id]
            mention.thread = {"messages": others} if others else {}
            mention.save(update_fields=["thread"])
        drop_runs(conversation, runs.values_list("pk", flat=True))
        messages.delete()
        # To erase a revoked one would let the agent answer there again.
        if conversation.revoked or conversation.messages.exists():
            _rewind(conversation)
        else:
            erase_conversation(conversation.pk)


def _erase_quotations(conversation: Conversation, *, since: int) -> None:
    """These runs were shown the erased text. A model's reasoning or a provider's error may repeat it."""
    later = Attempt.objects.filter(run__conversation=conversation, run__number__gte=since)
    # Release 0.1.0 stored a request whole.
    later.exclude(request__has_key="recipe").update(request=None)
    later.exclude(error_detail="").update(error_detail="")
    # A turn under way still needs its own.
    later.exclude(run__status__in=UNFINISHED).update(response=None)


def _rewind(conversation: Conversation) -> None:
    """If the newest runs went, their numbers are used again, and no mark may hide the runs that get them."""
    following = conversation.runs.aggregate(last=Max("number", default=0))["last"] + 1
    cuts = HistoryCuts(**conversation.history_cuts)
    conversation.history_from = min(conversation.history_from, following)
    conversation.history_cuts = asdict(
        HistoryCuts(floor=min(cuts.floor, following), media_from=min(cuts.media_from, following))
    )
    conversation.save(update_fields=["history_from", "history_cuts"])
