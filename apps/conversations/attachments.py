"""Files' bytes: storing them once, and reading them back. SQL deletes them with the messages that name them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

import psycopg
from django.db import connection, transaction
from django.db.models import Count, Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils.http import content_disposition_header

from apps.connectors.models import Connector
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.models import Attachment, Audience, Conversation, Message, disclosable
from apps.conversations.parts import File, as_stored
from apps.conversations.reading.prepared import Prepared
from formation.errors import Refusal, invalid_request
from formation.limits import UNSENT_UPLOAD_BYTES, UNSENT_UPLOADS
from formation.text import storable

Download = tuple[bytes, Prepared] | str
"""A chat platform's file, or else the problem."""

UNSENT_KEPT = timedelta(days=1)
_DELETED_PER_BATCH = 50

# A row that is already there keeps its bytes, and starts its day again.
_INSERT = """
    INSERT INTO conversations_attachment (
        id, connector_id, conversation_key, actor_id, name, media_type, encoding, characters, size,
        pages, shown_type, shown_size, data, text, shown
    ) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %b, %b, %b)
    ON CONFLICT (id) DO UPDATE SET uploaded_at = now()
"""
_ENDS = """
    SELECT id, CASE WHEN text IS NULL THEN encoding ELSE 'utf-8' END,
        substring(bytes FOR %(end)s) || substring(bytes FROM greatest(%(end)s, length(bytes) - %(end)s) + 1)
    FROM (SELECT *, coalesce(text, data) AS bytes FROM conversations_attachment) attachment
    WHERE id = ANY (%(ids)s::uuid[]) AND (text IS NOT NULL OR encoding <> '')
"""


def store_upload(
    *, connector_id: UUID, conversation_key: str, actor_id: str, name: str, data: bytes, prepared: Prepared
) -> File:
    """Keep a file for a message that is yet to be sent. Raises `Refusal`."""
    conversation = Conversation.objects.filter(connector_id=connector_id, key=conversation_key)
    if conversation.filter(~Q(actor_id=actor_id) | ~Q(disclosable()), audience=Audience.PRIVATE).exists():
        raise feed_unavailable()
    attachment = _described(connector_id, conversation_key, actor_id, File(name=name), data, prepared)
    with transaction.atomic():
        _insert(attachment)
        _check_quota(attachment)
    return _as_file(attachment)


def _check_quota(attachment: Attachment) -> None:
    # Uploads take turns from here to their commit, so each counts all that came before it.
    Connector.objects.select_for_update(no_key=True).values_list("pk").get(pk=attachment.connector_id)
    unsent = Attachment.objects.filter(
        connector_id=attachment.connector_id,
        actor_id=attachment.actor_id,
        named=False,
        uploaded_at__gt=Now() - UNSENT_KEPT,
    )
    held = unsent.aggregate(size=Sum("size", default=0), files=Count("pk"))
    if held["size"] > UNSENT_UPLOAD_BYTES or held["files"] > UNSENT_UPLOADS:
        raise Refusal(
            429,
            "too_many_uploads",
            f"Uploads that no message names may total {UNSENT_UPLOAD_BYTES // 2**20} MiB, in {UNSENT_UPLOADS} "
            "files. Send them in a message, or wait a day for them to be deleted.",
            retry_after=3600,
        )


def name_uploads(conversation: Conversation, actor_id: str, attachment_ids: Sequence[str]) -> list[File]:
    """For a message that is being stored. Hold the conversation's lock."""
    if not attachment_ids:
        return []
    own = in_conversation(conversation).filter(actor_id=actor_id, pk__in=attachment_ids)
    # First, so that the clean-up cannot delete what is then found.
    own.update(named=True)
    found = {str(attachment.pk): _as_file(attachment) for attachment in own}
    for attachment_id in attachment_ids:
        if attachment_id not in found:
            raise invalid_request(
                f"attachments: {attachment_id} was not uploaded by this actor to this conversation, "
                "or has been deleted. Upload the file again."
            )
    return [found[attachment_id] for attachment_id in attachment_ids]


def settle_download(message: Message, place: int, outcome: Download) -> None:
    """Record what came of fetching one of a chat message's files, which are its first parts. Hold the lock."""
    message.refresh_from_db(fields=["parts"])
    file = message.files[place]
    if file.source:
        if isinstance(outcome, str):
            file = replace(file, source=None, problem=outcome)
        else:
            file = _store_download(message, file, *outcome)
        [message.parts[place]] = as_stored([file])
        message.save(update_fields=["parts"])


def _store_download(message: Message, file: File, data: bytes, prepared: Prepared) -> File:
    conversation = message.conversation
    attachment = _described(
        conversation.connector_id, conversation.key, message.actor_id, file, data, prepared
    )
    _insert(attachment)
    return name_uploads(conversation, message.actor_id, [str(attachment.pk)])[0]


def _described(
    connector_id: UUID, key: str, actor_id: str, file: File, data: bytes, prepared: Prepared
) -> Attachment:
    name = file.with_tidy_name().name
    # The same bytes are another text in another encoding.
    digest = hashlib.sha256(json.dumps([str(connector_id), key, actor_id, name, prepared.encoding]).encode())
    digest.update(data)
    return Attachment(
        id=UUID(bytes=digest.digest()[:16], version=4),
        connector_id=connector_id,
        conversation_key=key,
        actor_id=actor_id,
        name=name,
        size=len(data),
        data=data,
        shown_size=len(prepared.shown or b""),
        # By this, an image that was read and needs no change is told from one that was never read.
        **vars(prepared) | {"shown_type": prepared.shown_type or _if_an_image(prepared.media_type)},
    )


def _if_an_image(media_type: str) -> str:
    return media_type if media_type.startswith("image/") else ""


def _insert(new: Attachment) -> None:
    place = [new.id, new.connector_id, new.conversation_key, new.actor_id]
    about = [new.name, new.media_type, new.encoding, new.characters, new.size]
    shown = [new.pages, new.shown_type, new.shown_size]
    with connection.wrap_database_errors, binary_cursor() as cursor:
        cursor.execute(_INSERT, [*place, *about, *shown, new.data, new.text, new.shown])


def binary_cursor() -> psycopg.Cursor:
    """Django's would move the bytes as hex, and stall the process's other threads while it spelled them out."""
    connection.ensure_connection()
    cursor = psycopg.Cursor(connection.connection)
    cursor.format = psycopg.pq.Format.BINARY
    return cursor


def _as_file(attachment: Attachment) -> File:
    names = ("name", "media_type", "size", "characters", "pages", "shown_type", "shown_size")
    return File(attachment_id=str(attachment.pk), **{name: getattr(attachment, name) for name in names})


def in_conversation(conversation: Conversation) -> QuerySet[Attachment]:
    return Attachment.objects.filter(
        connector_id=conversation.connector_id, conversation_key=conversation.key
    )


def content_of(attachment_id: UUID | str) -> bytes:
    """Raises `Attachment.DoesNotExist`."""
    with connection.wrap_database_errors, binary_cursor() as cursor:
        cursor.execute("SELECT data FROM conversations_attachment WHERE id = %s", [attachment_id])
        for (data,) in cursor:
            return data
    raise Attachment.DoesNotExist


def ends_of_text(attachment_ids: Sequence[str], *, characters: int) -> dict[str, str]:
    """Files' texts, whole or with a middle left out so that each end keeps at least half of `characters`."""
    if not attachment_ids:
        return {}
    with connection.cursor() as cursor:
        # No character takes more than four bytes, and whole fours keep UTF-16 in step.
        cursor.execute(_ENDS, {"ids": list(attachment_ids), "end": 4 * (characters // 2 + 2)})
        return {
            str(pk): storable(str(data, encoding, "replace").removeprefix("\ufeff"))
            for pk, encoding, data in cursor
        }


def download_headers(attachment: Attachment) -> dict[str, str]:
    """With these, a browser saves the file or shows it in an `img`, and never runs it."""
    charset = f"; charset={attachment.encoding}" if attachment.encoding else ""
    return {
        "Content-Type": attachment.media_type + charset,
        "Content-Length": str(attachment.size),
        "Content-Disposition": content_disposition_header(True, attachment.name) or "attachment",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store",
    }


def delete_stale_uploads() -> int:
    """One batch. Zero once none is left."""
    stale = Attachment.objects.filter(named=False, uploaded_at__lt=Now() - UNSENT_KEPT)
    return stale.filter(pk__in=stale.values("pk")[:_DELETED_PER_BATCH]).delete()[0]
