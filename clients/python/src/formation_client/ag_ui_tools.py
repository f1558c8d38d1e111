"""Inputs as AG-UI's tool calls and interrupts, and the answers that a request brings for them."""

import json
from collections.abc import Iterator
from typing import Any, NoReturn

from .errors import invalid
from .state import ClientToolInput, ConfirmationInput, SignInInput

# A result under such an id came from Formation, and is no news to it.
STORED_RESULT = "result:"
UNANSWERED = "The call was not answered."

Response = dict[str, Any]
"""The keyword that `Conversation.respond` takes, with its value."""


def call_id(call: ClientToolInput) -> str:
    """The id of the assistant message that holds the call."""
    return f"call:{call['id']}"


def call_messages(call: ClientToolInput) -> Iterator[dict[str, Any]]:
    function = {"name": call["tool"], "arguments": json.dumps(call["arguments"], ensure_ascii=False)}
    tool_call = {"id": call["id"], "type": "function", "function": function}
    yield {"id": call_id(call), "role": "assistant", "toolCalls": [tool_call]}
    if call["status"] == "pending":
        return
    result = {"id": STORED_RESULT + call["id"], "role": "tool", "toolCallId": call["id"]}
    if "value" in call:
        yield result | {"content": json.dumps(call["value"], ensure_ascii=False)}
    else:
        yield result | {"content": "", "error": call.get("error", UNANSWERED)}


def call_events(call: ClientToolInput) -> Iterator[dict[str, Any]]:
    which = {"toolCallId": call["id"]}
    yield {"type": "TOOL_CALL_START", **which, "toolCallName": call["tool"], "parentMessageId": call_id(call)}
    yield {"type": "TOOL_CALL_ARGS", **which, "delta": json.dumps(call["arguments"], ensure_ascii=False)}
    yield {"type": "TOOL_CALL_END", **which}


def interrupt(asked: ConfirmationInput | SignInInput, refusal: str | None) -> dict[str, Any]:
    """`refusal` says why a sign-in's code was not taken."""
    metadata: dict[str, Any]
    if asked["kind"] == "sign_in":
        message, field, json_type = f"Sign in to {asked['source']}", "code", "string"
        metadata = {"source": asked["source"], "url": asked["url"]} | ({"error": refusal} if refusal else {})
    else:
        message, field, json_type = asked["title"] or asked["tool"], "approved", "boolean"
        metadata = {"tool": asked["tool"], "arguments": asked["arguments"]}
    return {
        "id": asked["id"],
        "reason": asked["kind"],
        "message": message,
        "responseSchema": {"type": "object", "properties": {field: {"type": json_type}}, "required": [field]},
        "metadata": metadata,
    }


def decision_in(entry: object) -> tuple[str, Response]:
    match entry:
        case {"interruptId": str(input_id), "status": "cancelled"}:
            return input_id, {"approved": False}
        case {"interruptId": str(input_id), "status": "resolved", "payload": {"approved": bool(approved)}}:
            return input_id, {"approved": approved}
        case {"interruptId": str(input_id), "status": "resolved", "payload": {"code": str(code)}}:
            return input_id, {"value": code}
    raise invalid(
        'A resume entry is cancelled, or resolved with the payload {"approved": true or false} or {"code": "..."}.'
    )


def results_in(messages: list[Any]) -> Iterator[tuple[str, Response]]:
    for message in messages:
        match message:
            case {"role": "tool", "id": str(message_id)} if message_id.startswith(STORED_RESULT):
                pass
            case {"role": "tool", "toolCallId": str(input_id), "error": str(error)} if error:
                yield input_id, {"error": error}
            case {"role": "tool", "toolCallId": str(input_id)}:
                yield input_id, {"value": _value(message.get("content"))}


def _value(content: Any) -> Any:
    """A result is text in AG-UI. Most pages put JSON in it."""
    try:
        return json.loads(content, parse_constant=_not_json)
    except (TypeError, ValueError, RecursionError):
        return content


def _not_json(word: str) -> NoReturn:
    raise ValueError(word)
