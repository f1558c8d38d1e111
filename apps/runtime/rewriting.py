"""Edit and regenerate: exchanges are deleted, and only what must outlast their text is kept."""

from django.db.models import F, QuerySet

from apps.conversations.models import UNFINISHED, Conversation, Message, RemovedMessage, Run
from apps.runtime.actions import cancel_runs
from apps.runtime.models import Attempt, RemovedAttempt, RemovedCall, ToolCall
from apps.streaming.actions import drop_runs
from formation.errors import Refusal

_MAY_HAVE_RUN = (ToolCall.Status.SUCCEEDED, ToolCall.Status.FAILED, ToolCall.Status.UNKNOWN)


def remove_exchanges(*, since: str, replacement: Run) -> None:
    """From the message whose key is `since`, up to its replacement. Hold the conversation's lock."""
    conversation = replacement.conversation
    earlier = conversation.runs.filter(number__lt=replacement.number)
    question = conversation.messages.filter(kind=Message.Kind.INCOMING, key=since)
    first = earlier.filter(question__in=question).values_list("number", flat=True).first()
    if first is None:
        raise Refusal(
            404, "not_found", "replaces: No earlier message of this conversation has that message_id."
        )
    runs = earlier.filter(number__gte=first)
    cancel_runs(runs.filter(status__in=UNFINISHED))
    _keep_side_effects(conversation, runs, after_run_number=first - 1)
    _keep_usage(conversation, runs)
    run_ids, question_ids, keys = zip(*runs.values_list("pk", "question", "question__key"), strict=True)
    RemovedMessage.objects.bulk_create(
        (RemovedMessage(conversation=conversation, key=key) for key in keys), ignore_conflicts=True
    )
    drop_runs(conversation, run_ids)
    Message.objects.filter(pk__in=question_ids).delete()


def _keep_side_effects(conversation: Conversation, runs: QuerySet[Run], *, after_run_number: int) -> None:
    conversation.removed_calls.filter(after_run_number__gt=after_run_number).update(
        after_run_number=after_run_number
    )
    calls = ToolCall.objects.filter(run__in=runs, status__in=_MAY_HAVE_RUN, read_only=False).exclude(
        source=None
    )
    RemovedCall.objects.bulk_create(
        RemovedCall(conversation=conversation, after_run_number=after_run_number, **call)
        for call in calls.order_by("run__number", "number").values("tool", "status")
    )


def _keep_usage(conversation: Conversation, runs: QuerySet[Run]) -> None:
    # Locked, so that usage which arrives now is either copied or written to the copy.
    attempts = Attempt.objects.filter(run__in=runs).select_for_update(of=["self"])
    kept = attempts.values(
        "id", "model", "input_tokens", "output_tokens", "usage", "started_at", agent_id=F("run__agent")
    )
    RemovedAttempt.objects.bulk_create(RemovedAttempt(conversation=conversation, **fields) for fields in kept)
