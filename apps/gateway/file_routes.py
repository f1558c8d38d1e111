"""The signed routes that take a file and give it back."""

import json
from typing import Any
from uuid import UUID

from apps.connectors.capabilities import Capability, require
from apps.connectors.signed_requests import Installation, admit_large_body, signed_route
from apps.conversations.attachments import download_headers, store_upload
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.models import Attachment
from apps.gateway.serializers import ReadAttachmentRequestSerializer, UploadRequestSerializer
from formation.database import fetch, in_thread
from formation.errors import Refusal
from formation.plain_http import Exchange, Headers

UPLOAD_PATH = "/generic/attachments/upload"

# A slow reader holds only this much in memory.
_PIECE_BYTES = 256 * 1024
_PIECE = """
    SELECT access.verdict, name, media_type, encoding, size, substring(data FROM %s::integer FOR %s::integer)
    FROM feed_access_v1(%s, %s, %s, %s) access
    LEFT JOIN conversations_attachment ON access.verdict = 'ok'
        AND (id, connector_id, conversation_key, actor_id) = (%s::uuid, %s, %s, %s)
"""


async def admit_upload(headers: Headers) -> None:
    await admit_large_body(headers, Capability.ATTACHMENTS)


@signed_route(UploadRequestSerializer, large_with=Capability.ATTACHMENTS)
async def upload(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    require(Capability.ATTACHMENTS, installation.capabilities)
    given = {name: fields[name] for name in ("conversation_key", "actor_id", "name", "data")}
    file = await in_thread(store_upload, connector_id=installation.id, **given)
    receipt = {name: getattr(file, name) for name in ("attachment_id", "name", "media_type", "size")}
    await exchange.respond(201, json.dumps(receipt))


@signed_route(ReadAttachmentRequestSerializer)
async def read(exchange: Exchange, installation: Installation, fields: dict[str, Any]) -> None:
    require(Capability.ATTACHMENTS, installation.capabilities)
    attachment, piece = await _piece(installation, fields, 0)
    await exchange.start(200, download_headers(attachment))
    for end in range(_PIECE_BYTES, attachment.size, _PIECE_BYTES):
        await exchange.write(piece)
        try:
            _, piece = await _piece(installation, fields, end)
        except Refusal:
            # Too late for a status. Falling short of Content-Length tells the reader.
            raise ConnectionAbortedError("The file was erased or hidden while it was being read.") from None
    await exchange.write(piece, last=True)


async def _piece(installation: Installation, fields: dict[str, Any], start: int) -> tuple[Attachment, bytes]:
    """Access is judged for each piece, in the statement that reads it."""
    try:
        attachment_id = UUID(fields["attachment_id"])
    except ValueError:
        attachment_id = None
    reader = [fields["conversation_key"], fields["actor_id"]]
    access = [installation.id, installation.secret_version, *reader]
    [(verdict, name, media_type, encoding, size, piece)] = await fetch(
        _PIECE, [start + 1, _PIECE_BYTES, *access, attachment_id, installation.id, *reader]
    )
    if verdict != "ok":
        raise feed_unavailable()
    if name is None:
        raise Refusal(404, "not_found", "attachment_id: No file of this conversation has that id.")
    return Attachment(name=name, media_type=media_type, encoding=encoding, size=size), piece
