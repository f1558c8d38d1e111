"""What a conversation's page says of its summary."""

from dataclasses import dataclass

from django.db.models import Count, Sum

from apps.conversations.models import Conversation, Message
from apps.runtime.models import Attempt
from apps.runtime.prompt.summaries import attempts_at_summaries, summaries_of


@dataclass(frozen=True, kw_only=True)
class Summary:
    message: Message | None
    last_attempt: Attempt | None
    # Of all the conversation's attempts at one.
    requests: int
    input_tokens: int | None
    output_tokens: int | None


def summary_of(conversation: Conversation) -> Summary | None:
    if not conversation.summary_attempt_id:
        return None
    attempts = attempts_at_summaries(conversation.pk)
    return Summary(
        message=summaries_of(conversation.pk).first(),
        last_attempt=Attempt.objects.filter(pk=conversation.summary_attempt_id).first(),
        **attempts.aggregate(
            requests=Count("pk"), input_tokens=Sum("input_tokens"), output_tokens=Sum("output_tokens")
        ),
    )
