"""What a model is sent of an image or a PDF, read a slice at a time."""

from collections.abc import Collection

from django.db import connection

from apps.conversations.attachments import binary_cursor
from apps.conversations.models import Attachment

# Stored uncompressed, so neither a length nor a slice reads the whole.
_BYTES = "coalesce(shown, data)"
_SIZES = f"SELECT id::text, octet_length({_BYTES}) FROM conversations_attachment WHERE id = ANY (%s::uuid[])"
_SLICE = f"SELECT substring({_BYTES} FROM %s::int FOR %s::int) FROM conversations_attachment WHERE id = %s"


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
