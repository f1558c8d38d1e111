from collections.abc import Iterable
from uuid import UUID

from django.db import connection

from apps.conversations.models import Conversation
from apps.streaming.models import Feed


def project_if_needed(conversation: Conversation) -> None:
    """For a conversation that no backfill has reached yet."""
    if not Feed.objects.filter(pk=conversation.id).exists():
        with connection.cursor() as cursor:
            cursor.execute("SELECT feed_lock(%s)", [conversation.id])


def drop_feed(conversation: Conversation) -> None:
    """Call it, under the lock, before deleting a conversation.

    The triggers would get there too, but by rewriting the feed's row once for each message, in quadratic time.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT feed_drop(%s, %s, %s)", [conversation.id, conversation.connector_id, conversation.key]
        )


def drop_runs(conversation: Conversation, run_ids: Iterable[UUID]) -> None:
    """Like `drop_feed`, before some of its runs and their questions are deleted or edited away."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT feed_drop_runs(%s, %s)", [conversation.id, list(run_ids)])
