"""A conversation's stored summaries. Each is a message that no reader gets, at the last position that it covers."""

from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now

from apps.conversations.actions import spoken_by
from apps.conversations.models import Conversation, Message, Run
from apps.runtime.models import Attempt, erase_bodies
from formation.database.compiled import Compiled


def summaries_of(conversation_id: UUID) -> QuerySet[Message]:
    """The latest first. Their keys are in that order, and so the keys' index finds it at once."""
    return Message.objects.filter(conversation=conversation_id, kind=Message.Kind.SUMMARY).order_by("-key")


def attempts_at_summaries(conversation_id: UUID) -> QuerySet[Attempt]:
    return Attempt.objects.filter(run__conversation=conversation_id, purpose=Attempt.Purpose.SUMMARY)


def latest_summary(run: Run) -> Message | None:
    if run.conversation.summary_attempt_id and run.agent.summarize_history:
        return _latest.first(run.conversation_id)
    return None


@Compiled
def _latest(conversation_id: UUID) -> QuerySet[Message]:
    return summaries_of(conversation_id).only("position", "text", "attempt_id")[:1]


def text_of_summary(summary_id: int) -> str:
    """Empty once it has been discarded."""
    return Message.objects.filter(pk=summary_id).values_list("text", flat=True).first() or ""


def add_summary(run: Run, text: str, *, through: int, attempt_id: UUID, is_shortened: bool) -> None:
    """Hold the conversation's lock."""
    Message.objects.create(
        conversation_id=run.conversation_id,
        position=through,
        kind=Message.Kind.SUMMARY,
        key=f"{through:010}{'s' * is_shortened}",
        text=text,
        # With an attempt, it does not count as activity in lists of conversations.
        attempt_id=attempt_id,
        # That of a shared conversation is nobody's to export, as it holds the words of all.
        **spoken_by(run.agent, to=run.conversation.actor_id) | {"role": Message.Role.APP},
    )


def discard_summaries(conversation: Conversation, *, since: int = 0) -> None:
    """What was said from that position on may no longer be shown. `conversation` is the row that was locked."""
    if not conversation.summary_attempt_id:
        return
    summaries, attempts = summaries_of(conversation.pk), attempts_at_summaries(conversation.pk)
    if since and not summaries.filter(position__gte=since).exists():
        # An attempt reads nothing that came after its run.
        attempts = attempts.filter(run__number__gte=since)
    else:
        summaries.delete()
        conversation.summary_attempt_id = None
        conversation.save(update_fields=["summary_attempt_id"])
    attempts.filter(status=Attempt.Status.RUNNING).update(
        status=Attempt.Status.ABANDONED, error="What it was to summarise has changed.", finished_at=Now()
    )
    erase_bodies(attempts)
