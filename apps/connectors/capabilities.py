"""What a connection's readers may do beyond sending and reading. Each is off until an operator turns it on."""

from collections.abc import Collection

from django.db import models

from apps.connectors.models import ConnectorKind
from formation.errors import Refusal


class Capability(models.TextChoices):
    HISTORY = "history", "List, rename and erase conversations"
    REWRITE = "rewrite", "Edit messages and regenerate answers"
    CONFIRM = "confirm", "Confirm tool calls"
    ATTACHMENTS = "attachments", "Attach files"
    POST = "post", "Post and import messages, and let the agent speak first"
    HANDOVER = "handover", "Hand conversations over to people"
    CLIENT_TOOLS = "client_tools", "Offer tools that run in the page"
    SIGN_IN = "sign_in", "Sign in to tools with their own accounts"


def capabilities_of(kind: str) -> list[Capability]:
    """The others are signed requests, which only an app can make."""
    in_chats = [Capability.CONFIRM, Capability.ATTACHMENTS, Capability.HANDOVER, Capability.SIGN_IN]
    return list(Capability) if kind == ConnectorKind.GENERIC else in_chats


def refusal_message(capability: str) -> str:
    return f'An operator must add "{capability}" to the capabilities of this connection.'


def require(capability: Capability, granted: Collection[str]) -> None:
    if capability not in granted:
        raise Refusal(403, "capability_disabled", refusal_message(capability))
