import hmac
import json
import time
from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

from .errors import FormationError
from .state import Input

TOLERANCE_SECONDS = 300


class Approval(TypedDict):
    id: str
    tool: str
    status: Literal["pending", "approved", "denied", "expired"]


class Source(TypedDict):
    url: str
    title: str
    cited: bool


class Card(TypedDict):
    type: str
    data: Any


class Webhook(TypedDict):
    type: Literal[
        "reply", "progress", "card", "run_failed", "input", "handover", "approval", "message", "staff_message"
    ]
    delivery_id: str
    conversation_key: str
    in_reply_to: NotRequired[str]
    """It comes with `run_id`, on all but `message` and `staff_message`."""
    run_id: NotRequired[str]
    text: str
    error: NotRequired[dict[str, str]]
    partial_text: NotRequired[str]
    sources: NotRequired[list[Source]]
    card: NotRequired[Card]
    input: NotRequired[Input]
    approval: NotRequired[Approval]
    reason: NotRequired[str]
    """On `handover`. The model wrote it for staff, and not for the user."""
    actor_id: NotRequired[str]
    """The user, on `handover`, `message` and `staff_message`."""
    message_id: NotRequired[str]
    """It comes with `author_name` and `attachments`, on `message` and `staff_message`."""
    author_name: NotRequired[str]
    attachments: NotRequired[list[str]]


def sign(secret: str, timestamp: int | str, body: bytes, *, direction: Literal["in", "out"] = "in") -> str:
    """The `X-Mesh-Signature` of a request, or with `out` of a webhook."""
    return (
        "v1=" + hmac.digest(secret.encode(), f"v1:{direction}:{timestamp}:".encode() + body, "sha256").hex()
    )


def verify_webhook(secret: str, headers: Mapping[str, str], body: bytes) -> Webhook:
    """Returns the payload of a webhook that Formation signed in the last five minutes; refuses others."""
    if not secret.strip():
        raise ValueError("verify_webhook needs a secret.")
    received = {name.lower(): value for name, value in headers.items() if value.isascii()}
    timestamp = received.get("x-mesh-timestamp", "")
    expected = sign(secret.strip(), timestamp, body, direction="out")
    if not hmac.compare_digest(expected, received.get("x-mesh-signature", "")):
        raise FormationError("invalid_signature", "The signature does not match this body and secret.", 401)
    if not timestamp.isdecimal() or abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        raise FormationError(
            "stale_timestamp", "The webhook is over five minutes old, or a clock is wrong.", 401
        )
    return json.loads(body)
