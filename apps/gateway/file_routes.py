"""The signed operations that take a file and give it back."""

from email.message import Message
from typing import Any
from uuid import UUID

from apps.connectors.capabilities import Capability
from apps.connectors.signed.authentication import Installation
from apps.connectors.signed.operations import (
    ConversationRequest,
    Document,
    Fields,
    Operation,
    operation_field,
)
from apps.conversations.attachments import download_headers, store_upload
from apps.conversations.disclosure import feed_unavailable
from apps.conversations.file_types import prepare
from apps.conversations.models import Attachment
from formation.database import fetch, in_thread
from formation.errors import Refusal
from formation.fields import OPTIONAL, Base64Field, IdField, TextField
from formation.limits import FILE_NAME_CHARACTERS, ID_CHARACTERS
from formation.plain_http import HttpCall

# A slow reader holds only this much in memory.
_PIECE_BYTES = 256 * 1024
_PIECE = """
    SELECT access.verdict, name, media_type, encoding, size, substring(data FROM %s::integer FOR %s::integer)
    FROM feed_access(%s, %s, %s, %s) access
    LEFT JOIN conversations_attachment ON access.verdict = 'ok'
        AND (id, connector_id, conversation_key, actor_id) = (%s::uuid, %s, %s, %s)
"""


class UploadRequest(ConversationRequest):
    operation = operation_field("upload_attachment")
    name = TextField(max_length=FILE_NAME_CHARACTERS)
    media_type = TextField(
        allow_blank=True,
        max_length=ID_CHARACTERS,
        help_text="Only its `charset` counts, for text that is not UTF-8. The content decides the rest.",
        **OPTIONAL,
    )

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute of this name already.
        return super().get_fields() | {
            "data": Base64Field(help_text="The file, of at most 10 MiB, in base64.")
        }


class Upload(Document):
    attachment_id: UUID
    name: str
    media_type: str
    """As judged by the content."""
    size: int
    """In bytes."""


@Operation(
    "/generic/attachments/upload",
    UploadRequest,
    Upload,
    status=201,
    capability=Capability.ATTACHMENTS,
    takes_large_body=True,
    refusals={"unsupported_file": 400, "feed_unavailable": 403, "too_many_uploads": 429},
    in_browser="upload",
)
async def upload_attachment(http: HttpCall, installation: Installation, fields: Fields) -> Fields:
    """Upload a file.

    A PNG, JPEG, WebP, GIF, PDF, DOCX, XLSX, PPTX or text file, for a message to name within a day. The same name
    and bytes give the same id.
    """
    given = {name: fields[name] for name in ("conversation_key", "actor_id", "name", "data")}
    prepared = await prepare(fields["data"], _charset_in(fields.get("media_type") or ""))
    file = await in_thread(store_upload, connector_id=installation.id, prepared=prepared, **given)
    return {name: getattr(file, name) for name in Upload.__annotations__}


def _charset_in(media_type: str) -> str:
    header = Message()
    header["Content-Type"] = " ".join(media_type.split())
    return header.get_content_charset("")


class ReadAttachmentRequest(ConversationRequest):
    operation = operation_field("read_attachment")
    attachment_id = IdField()


@Operation(
    "/generic/attachments/read",
    ReadAttachmentRequest,
    bytes,
    media_type="*/*",
    capability=Capability.ATTACHMENTS,
    refusals={"feed_unavailable": 403, "not_found": 404},
    in_browser="read_file",
)
async def read_attachment(http: HttpCall, installation: Installation, fields: Fields) -> None:
    """Read a file. A proxy passes on the headers, which keep a browser from running it."""
    attachment, piece = await _piece(installation, fields, 0)
    await http.start(200, download_headers(attachment))
    for end in range(_PIECE_BYTES, attachment.size, _PIECE_BYTES):
        await http.write(piece)
        try:
            _, piece = await _piece(installation, fields, end)
        except Refusal:
            # Too late for a status. Falling short of Content-Length tells the reader.
            raise ConnectionAbortedError("The file was erased or hidden while it was being read.") from None
    await http.write(piece, last=True)


async def _piece(installation: Installation, fields: Fields, start: int) -> tuple[Attachment, bytes]:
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
