"""Edit and regenerate: the words of earlier exchanges go, and the record of what was done stays."""

from uuid import UUID

from django.db.models import Q

from apps.conversations.erased import remember_erased
from apps.conversations.models import Input, Message, Run
from apps.delivery.models import Delivery
from apps.runtime.models import SIDE_EFFECTS, AppContext, Attempt, ToolCall, Turn, erase_bodies
from apps.runtime.prompt.summaries import discard_summaries
from apps.runtime.turn import finish
from apps.streaming.actions import drop_runs
from formation.errors import Refusal


def remove_exchanges(*, since: str, replacement: Run) -> None:
    """From the message whose key is `since` up to its replacement, but for staff's and the app's. Hold the lock."""
    conversation = replacement.conversation
    earlier = conversation.messages.filter(position__lt=replacement.number, removed=False)
    named = earlier.filter(kind=Message.Kind.INCOMING, role=Message.Role.USER, key=since)
    first = named.values_list("position", flat=True).first()
    if first is None:
        raise Refusal(
            404, "not_found", "replaces: No earlier message of this conversation has that message_id."
        )
    discard_summaries(conversation, since=first)
    runs = conversation.runs.filter(number__gte=first, number__lt=replacement.number, replaced=False)
    finish.stop_all(runs)
    run_ids = list(runs.values_list("pk", flat=True))
    drop_runs(conversation, run_ids)
    runs.update(replaced=True)
    messages = earlier.filter(position__gte=first, role__in=[Message.Role.USER, Message.Role.AGENT])
    remember_erased(conversation, messages)
    messages.update(removed=True, text="", parts=[])
    deliveries = conversation.deliveries.filter(Q(run__in=run_ids) | Q(message__removed=True))
    deliveries.exclude(kind=Delivery.Kind.HANDOVER).delete()
    _keep_only_side_effects(run_ids)


def _keep_only_side_effects(run_ids: list[UUID]) -> None:
    erase_bodies(Attempt.objects.filter(run__in=run_ids))
    AppContext.objects.filter(run__in=run_ids).delete()
    # They hold the context too.
    Turn.objects.filter(pk__in=run_ids).update(instructions="")
    harmless = ToolCall.objects.filter(~SIDE_EFFECTS, run__in=run_ids)
    Input.objects.filter(call_id__in=harmless.values("pk")).delete()
    harmless.delete()
