from collections.abc import AsyncGenerator, Collection, Mapping
from typing import Any

from .conversation import Conversation
from .errors import FormationError, invalid, not_allowed
from .files import MAX_FILE_BYTES, check_size
from .lifecycle import ExpectedError, Outcome, Success
from .link import Link
from .serving import Authorized, Response, event_stream, json_response, read_object, refuse, serve_file

# All that a browser may choose. The conversation, the actor and the context are the app's to say.
FIELDS = {
    "send": ("message_id", "text", "replaces", "if_busy", "attachments"),
    "snapshot": ("limit", "before"),
    "stream": ("after_sequence",),
    "cancel": ("run_id",),
    "list": ("limit", "cursor"),
    "rename": ("title",),
    "erase": (),
    "respond": ("input_id", "approved"),
    "rate": ("message_id", "rating", "comment"),
    "upload": ("name", "media_type", "data"),
    "read_file": ("attachment_id",),
}
# The operations and fields that pass only if the app names them in `allow`.
OPTIONAL = ("list", "rename", "erase", "respond", "rate", "replaces", "if_busy", "attachments")
ALLOWED_AS = {"upload": "attachments", "read_file": "attachments"}
STATUSES = {"send": 202, "cancel": 202, "upload": 201}
# Makes the page ask for a snapshot, which is refused, or is that of whoever has logged in since.
RESNAPSHOT = b"event: resnapshot\ndata: {}\n\n"


async def proxy(
    conversation: Conversation,
    body: bytes,
    *,
    allow: Collection[str] = (),
    key_prefix: str | None = None,
    context: Mapping[str, Any] | None = None,
    authorized: Authorized | None = None,
    max_file_bytes: int = MAX_FILE_BYTES,
) -> Response:
    """Answers one request of the JavaScript `BrowserClient`, for the user that `conversation` names.

    `key_prefix` is what the app puts in front of the browser's keys. A list is kept to it, and comes without it.
    """
    link = conversation.link
    if not set(allow) <= set(OPTIONAL):
        raise ValueError(f"allow takes a list of these: {', '.join(OPTIONAL)}.")
    if "list" in allow and (key_prefix is None or not link.reader["conversation_key"].startswith(key_prefix)):
        raise ValueError("To allow list, give the key_prefix that the conversation's key starts with.")
    try:
        operation, fields = _chosen(read_object(body), allow)
        match operation:
            case "stream":
                stream = conversation.scope.stream(lambda: _relay(link, fields))
                return await event_stream(stream, authorized=authorized, revoked=RESNAPSHOT)
            case "list":
                page = await link.json(operation, fields | {"key_prefix": key_prefix})
                for listed in page["conversations"]:
                    listed["conversation_key"] = listed["conversation_key"].removeprefix(key_prefix)
                return json_response(200, page)
            case "send" if context is not None:
                fields["context"] = dict(context)
            case "read_file":
                return await serve_file(conversation, fields["attachment_id"])
            case "upload" if isinstance(fields["data"], str):
                check_size(len(fields["data"].rstrip("=")) * 3 // 4, max_file_bytes)
        return json_response(STATUSES.get(operation, 200), await link.json(operation, fields))
    except FormationError as error:
        return refuse(error)


def _chosen(request: dict[str, Any], allow: Collection[str]) -> tuple[str, dict[str, Any]]:
    operation = request.get("operation")
    if not isinstance(operation, str) or operation not in FIELDS:
        raise invalid(f"operation must be one of {', '.join(FIELDS)}.")
    fields = {name: request.get(name) for name in FIELDS[operation]}
    switch = ALLOWED_AS.get(operation, operation)
    for name in OPTIONAL:
        # Dropping `replaces` in silence would keep the very text that the user meant to remove.
        if name not in allow and (name == switch or fields.get(name) is not None):
            raise not_allowed(name)
    return operation, fields


async def _relay(link: Link, fields: dict[str, Any]) -> AsyncGenerator[Outcome[bytes]]:
    try:
        async with link.open("stream", fields) as response:
            async for chunk in response.aiter_bytes():
                yield Success(chunk)
    except FormationError as error:
        yield ExpectedError(error)
