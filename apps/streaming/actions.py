from django.db import connection

from apps.conversations.models import Conversation


def drop_feed(conversation: Conversation) -> None:
    """Call it, under the lock, before deleting a conversation.

    The triggers would get there too, but by rewriting the feed's row once for each message, in quadratic time.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT feed_drop_v1(%s, %s, %s)", [conversation.id, conversation.connector_id, conversation.key]
        )
