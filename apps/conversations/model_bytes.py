"""What a model is sent of an image or a PDF, read a slice at a time."""

from collections.abc import Collection

from django.db import connection

from apps.conversations.attachments import binary_cursor, content_of
from apps.conversations.models import Attachment
from apps.conversations.reading.prepared import Unreadable
from apps.conversations.reading.process import read_apart
from formation.database import in_thread

# Stored uncompressed, so neither a length nor a slice reads the whole.
_BYTES = "coalesce(shown, data)"
_SIZES = f"SELECT id::text, octet_length({_BYTES}) FROM conversations_attachment WHERE id = ANY (%s::uuid[])"
_SLICE = f"SELECT substring({_BYTES} FROM %s::int FOR %s::int) FROM conversations_attachment WHERE id = %s"
_KEEP = """
    UPDATE conversations_attachment SET shown = %b, shown_size = %s, shown_type = media_type
    WHERE id = %s AND shown_type = ''
"""


def unprepared_images(attachment_ids: Collection[str]) -> list[str]:
    """Release 0.2.0 stored images without reading them."""
    images = Attachment.objects.filter(pk__in=attachment_ids, media_type__startswith="image/", shown_type="")
    return [str(pk) for pk in images.values_list("pk", flat=True)]


async def prepare_late(attachment_id: str) -> None:
    """Its message names its type already, so one that would change its type stays as it is, as does a damaged one."""
    try:
        prepared = await read_apart("image", await in_thread(content_of, attachment_id))
        shown = prepared.shown if prepared.shown_type == prepared.media_type else None
    except Unreadable:
        shown = None
    await in_thread(_keep, attachment_id, shown)


def _keep(attachment_id: str, shown: bytes | None) -> None:
    with connection.wrap_database_errors, binary_cursor() as cursor:
        cursor.execute(_KEEP, [shown, len(shown or b""), attachment_id])


def sizes_for_model(attachment_ids: Collection[str]) -> dict[str, int]:
    """Raises `Attachment.DoesNotExist`."""
    with connection.cursor() as cursor:
        cursor.execute(_SIZES, [list(attachment_ids)])
        sizes = dict(cursor.fetchall())
    if sizes.keys() != set(attachment_ids):
        raise Attachment.DoesNotExist
    return sizes


def slice_for_model(attachment_id: str, start: int, length: int) -> bytes:
    """Raises `Attachment.DoesNotExist`."""
    with connection.wrap_database_errors, binary_cursor() as cursor:
        for (data,) in cursor.execute(_SLICE, [start + 1, length, attachment_id]):
            return data
    raise Attachment.DoesNotExist
