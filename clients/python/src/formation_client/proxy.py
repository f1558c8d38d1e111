from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from hashlib import sha256
from typing import Any

from .conversation import ClientTool, Conversation
from .errors import FormationError, body_too_large, invalid, not_allowed
from .files import MAX_FILE_BYTES, base64_length, check_size
from .lifecycle import ExpectedError, Outcome, Success
from .link import Id, Link, as_id
from .serving import Authorized, Response, event_stream, json_response, read_object, refuse, serve_file

# All that a browser may choose. The conversation, the actor, the role, the context and the tools are the app's to say.
FIELDS = {
    "send": ("message_id", "text", "replaces", "if_busy", "attachments"),
    "snapshot": ("limit", "before"),
    "stream": ("after_sequence",),
    "cancel": ("run_id",),
    "list": ("limit", "cursor"),
    "rename": ("title",),
    "erase": (),
    "respond": ("input_id", "approved", "value", "error"),
    "rate": ("message_id", "rating", "comment"),
    "upload": ("name", "media_type", "data"),
    "read_file": ("attachment_id",),
}
# The operations and fields that pass only if the app names them in `allow`.
OPTIONAL = ("list", "rename", "erase", "respond", "rate", "replaces", "if_busy", "attachments")
ALLOWED_AS = {"upload": "attachments", "read_file": "attachments"}
MAX_BODY_BYTES = 2**20
SESSION_PARAMETER = "session"
STATUSES = {"send": 202, "cancel": 202, "upload": 201}
# Makes the page ask for a snapshot, which is refused, or is that of whoever has logged in since.
RESNAPSHOT = b"event: resnapshot\ndata: {}\n\n"


async def proxy(
    conversation: Conversation,
    body: bytes,
    *,
    content_type: str | None,
    allow: Collection[str] = (),
    key_prefix: Id | None = None,
    context: Mapping[str, Any] | None = None,
    client_tools: Sequence[ClientTool] | None = None,
    authorized: Authorized | None = None,
    max_file_bytes: int = MAX_FILE_BYTES,
) -> Response:
    """Answers one request of the JavaScript `BrowserClient`, for the user that `conversation` names.

    `content_type` is the request's header. All but JSON is refused, as another site could have sent it.
    `key_prefix` is what the app puts in front of the browser's keys. A list is kept to it, and comes without it.
    `client_tools` go with each message. With any, the page may answer their calls, whatever `allow` says.
    """
    link = conversation.link
    key_prefix = None if key_prefix is None else as_id(key_prefix)
    if not set(allow) <= set(OPTIONAL):
        raise ValueError(f"allow takes a list of these: {', '.join(OPTIONAL)}.")
    if "list" in allow and (key_prefix is None or not link.reader["conversation_key"].startswith(key_prefix)):
        raise ValueError("To allow list, give the key_prefix that the conversation's key starts with.")
    try:
        room = MAX_BODY_BYTES + (base64_length(max_file_bytes) if "attachments" in allow else 0)
        if len(body) > room:
            raise body_too_large(room)
        operation, fields = _chosen(read_object(body, content_type), allow, bool(client_tools))
        match operation:
            case "stream":
                stream = conversation.scope.stream(lambda: _relay(link, fields))
                return await event_stream(stream, authorized=authorized, revoked=RESNAPSHOT)
            case "list":
                page = await link.json(operation, fields | {"key_prefix": key_prefix})
                for listed in page["conversations"]:
                    listed["conversation_key"] = listed["conversation_key"].removeprefix(key_prefix)
                return json_response(200, page)
            case "send":
                fields["context"] = None if context is None else dict(context)
                fields["client_tools"] = client_tools or None
            case "read_file":
                return await serve_file(conversation, fields.get("attachment_id", ""))
            case "upload" if isinstance(fields.get("data"), str):
                check_size(len(fields["data"].rstrip("=")) * 3 // 4, max_file_bytes)
        return json_response(STATUSES.get(operation, 200), await link.json(operation, fields))
    except FormationError as error:
        return refuse(error)


def _chosen(fields: dict[str, Any], allow: Collection[str], has_tools: bool) -> tuple[str, dict[str, Any]]:
    operation = fields.pop("operation", None)
    if not isinstance(operation, str) or operation not in FIELDS:
        raise invalid(f"operation must be one of {', '.join(FIELDS)}.")
    for name in fields:
        if name not in FIELDS[operation]:
            known = ", ".join(("operation", *FIELDS[operation]))
            raise invalid(f"{name[:100]}: A page cannot send this field. Use: {known}.")
    if operation == "respond" and has_tools and "approved" not in fields:
        return operation, fields
    switch = ALLOWED_AS.get(operation, operation)
    for name in OPTIONAL:
        # Dropping `replaces` in silence would keep the very text that the user meant to remove.
        if name not in allow and (name == switch or fields.get(name) is not None):
            raise not_allowed(name)
    return operation, fields


def session(
    conversation: Conversation,
    *,
    allow: Collection[str] = (),
    max_file_bytes: int = MAX_FILE_BYTES,
    headers: Mapping[str, str] | None = None,
) -> Response:
    """Answers a GET with `?session`, by which `<formation-chat>` learns what to show, and whose drafts.

    The element sends `headers` with each request, which suits a CSRF token.
    """
    actor = conversation.link.reader["actor_id"].encode(errors="replace")
    about = {"user": sha256(actor).hexdigest(), "allow": list(allow), "max_file_bytes": max_file_bytes}
    return json_response(200, about | {"headers": dict(headers or {})})


async def _relay(link: Link, fields: dict[str, Any]) -> AsyncGenerator[Outcome[bytes]]:
    try:
        async with link.open("stream", fields) as response:
            async for chunk in response.aiter_bytes():
                yield Success(chunk)
    except FormationError as error:
        yield ExpectedError(error)
