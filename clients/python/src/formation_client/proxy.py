from collections.abc import AsyncGenerator
from typing import Any

from .conversation import Conversation
from .errors import FormationError, invalid
from .lifecycle import ExpectedError, Outcome, Success
from .link import Link
from .serving import Response, event_stream, json_response, read_object, refuse

# All that a browser may choose. The conversation and the actor are the app's to say.
FIELDS = {
    "send": ("message_id", "text"),
    "snapshot": ("limit", "before"),
    "stream": ("after_sequence",),
    "cancel": ("run_id",),
}


async def proxy(conversation: Conversation, body: bytes) -> Response:
    """Answers one request of the JavaScript `BrowserClient`, for the user that `conversation` names."""
    try:
        request = read_object(body)
        operation = request.get("operation")
        if not isinstance(operation, str) or operation not in FIELDS:
            raise invalid("operation must be send, snapshot, stream or cancel.")
        fields = {name: request.get(name) for name in FIELDS[operation]}
        if operation == "stream":
            return await event_stream(conversation.scope.stream(lambda: _relay(conversation.link, fields)))
        status = 200 if operation == "snapshot" else 202
        return json_response(status, await conversation.link.json(operation, fields))
    except FormationError as error:
        return refuse(error)


async def _relay(link: Link, fields: dict[str, Any]) -> AsyncGenerator[Outcome[bytes]]:
    try:
        async with link.open("stream", fields) as response:
            async for chunk in response.aiter_bytes():
                yield Success(chunk)
    except FormationError as error:
        yield ExpectedError(error)
