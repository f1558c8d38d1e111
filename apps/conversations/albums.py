"""Files that were sent together, but arrive as one message each. They are kept, and answered, as one message.

A platform does not say how many there will be, so the run waits a little, and takes those that come while it is queued.
"""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.db.models import F, QuerySet
from django.db.models.functions import Now

from apps.conversations.files import File, as_stored
from apps.conversations.models import Conversation, Message, RunStatus, written_by

_WAIT = timedelta(seconds=1)
_WAIT_FOR_EACH = timedelta(seconds=0.5)


def messages_of(
    album_id: str, *, connector_id: UUID, conversation_key: str, actor_id: str
) -> QuerySet[Message]:
    """There is more than one if a part came late."""
    conversation = Conversation.objects.filter(connector_id=connector_id, key=conversation_key)
    # Excluding those with no files lets the partial index serve.
    return written_by(actor_id).filter(conversation__in=conversation, album__id=album_id).exclude(files=[])


def join(album: QuerySet[Message], *, part_id: str, text: str, files: Sequence[File]) -> UUID | None:
    """The run that answers this part, or None if it needs one of its own. Hold the conversation's lock."""
    for run_id in album.filter(album__parts__contains=[part_id]).values_list("answering_run", flat=True):
        return run_id
    message = album.filter(answering_run__status=RunStatus.QUEUED).first()
    if message is None:
        return None
    message.album["parts"].append(part_id)
    message.files += as_stored(file.with_tidy_name() for file in files)
    # Each part repeats the quote of what the album replies to.
    if text not in message.text:
        message.text = text if message.text in text else f"{message.text}\n\n{text}"
    message.save(update_fields=["album", "files", "text"])
    return message.answering_run.pk


def seconds_to_wait(question: Message) -> float:
    if not question.album:
        return 0
    age = Message.objects.values_list(Now() - F("created_at"), flat=True).get(pk=question.pk)
    return max((_WAIT + _WAIT_FOR_EACH * len(question.files) - age).total_seconds(), 0)
