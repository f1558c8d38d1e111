from collections.abc import Iterable
from uuid import UUID

from django.db import connection

from apps.conversations.models import Conversation, Message
from apps.streaming.models import Feed, FeedMessage


def project_if_needed(conversation: Conversation) -> None:
    """For a conversation that no backfill has reached yet."""
    if not Feed.objects.filter(pk=conversation.id).exists():
        with connection.cursor() as cursor:
            cursor.execute("SELECT feed_lock_v1(%s)", [conversation.id])


def drop_feed(conversation: Conversation) -> None:
    """Call it, under the lock, before deleting a conversation.

    The triggers would get there too, but by rewriting the feed's row once for each message, in quadratic time.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT feed_drop_v1(%s, %s, %s)", [conversation.id, conversation.connector_id, conversation.key]
        )


def drop_runs(conversation: Conversation, run_ids: Iterable[UUID]) -> None:
    """Like `drop_feed`, before deleting some of its runs and their questions."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT feed_drop_runs_v1(%s, %s)", [conversation.id, list(run_ids)])


def keep_failed_draft(conversation: Conversation, key: str) -> Message | None:
    """Give the draft of a failed or cancelled run, if there is one, a canonical row. Hold the lock."""
    drafts = FeedMessage.objects.filter(
        conversation_id=conversation.id, message_id=f"reply:{key}", document__status="failed"
    )
    for draft in drafts.values_list("document", flat=True):
        return conversation.messages.create(
            kind=Message.Kind.REPLY,
            key=key,
            run_id=draft["runId"],
            actor_id=draft["actor"]["id"],
            actor_name=draft["actor"]["name"],
            text=draft["parts"][0]["text"],
            format=draft["parts"][0]["format"],
            cut_short=True,
            created_at=draft["createdAt"],
        )
    return None
