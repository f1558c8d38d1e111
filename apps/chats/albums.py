"""Files that were sent together, but arrive as one message each. They are kept, and answered, as one message.

A platform does not say how many there will be, so the run waits a little, and takes those that come meanwhile.
"""

from datetime import timedelta
from uuid import UUID

from django.db.models import F, QuerySet
from django.db.models.functions import Now

from apps.chats.models import AlbumItem
from apps.conversations.intake import Incoming
from apps.conversations.models import UNFINISHED, Message
from apps.conversations.parts import as_stored

ALBUM = "album"
"""In a message's `pending`, for as long as it takes more files."""

_WAIT = timedelta(seconds=1)
_WAIT_FOR_EACH = timedelta(seconds=0.5)


def items_of(album_id: str, connector_id: UUID, incoming: Incoming) -> QuerySet[AlbumItem]:
    """They are in more than one message if one came late."""
    return AlbumItem.objects.filter(
        album_id=album_id,
        message__actor_id=incoming.actor_id,
        message__conversation__connector=connector_id,
        message__conversation__key=incoming.conversation_key,
    )


def join(album_id: str, connector_id: UUID, incoming: Incoming) -> bool:
    """False if this item needs a message of its own. Hold the conversation's lock."""
    items = items_of(album_id, connector_id, incoming)
    if items.filter(key=incoming.message_id).exists():
        return True
    message = Message.objects.filter(
        pk__in=items.values("message"), pending__contains=[ALBUM], answering_run__status__in=UNFINISHED
    ).first()
    if message is None:
        return False
    message.album_items.create(album_id=album_id, key=incoming.message_id)
    message.parts += as_stored(file.with_tidy_name() for file in incoming.downloads)
    # Each item repeats the quote of what the album replies to.
    if (text := incoming.text) not in message.text:
        message.text = text if message.text in text else f"{message.text}\n\n{text}"
    message.save(update_fields=["parts", "text"])
    return True


def begin(album_id: str, message: Message) -> None:
    message.album_items.create(album_id=album_id, key=message.key)


def close_when_due(message: Message) -> float:
    """The seconds until no more items are expected, and zero once it takes none. Hold the conversation's lock."""
    if ALBUM not in message.pending:
        return 0
    age = Message.objects.values_list(Now() - F("created_at"), flat=True).get(pk=message.pk)
    if (left := (_WAIT + _WAIT_FOR_EACH * len(message.files) - age).total_seconds()) > 0:
        return left
    message.pending.remove(ALBUM)
    message.save(update_fields=["pending"])
    return 0
