"""What was said. These are the canonical tables, from which the streaming app derives what readers see."""

from apps.conversations.models.attachment import Attachment
from apps.conversations.models.conversation import Audience, Conversation, Provenance, cascading, disclosable
from apps.conversations.models.input import Input
from apps.conversations.models.message import ErasedMessage, Message, Rating
from apps.conversations.models.run import (
    ACTIVE,
    UNFINISHED,
    ErrorReason,
    Run,
    RunError,
    RunStatus,
    rating_of_reply,
)

__all__ = [
    "ACTIVE",
    "UNFINISHED",
    "Attachment",
    "Audience",
    "Conversation",
    "ErasedMessage",
    "ErrorReason",
    "Input",
    "Message",
    "Provenance",
    "Rating",
    "Run",
    "RunError",
    "RunStatus",
    "cascading",
    "disclosable",
    "rating_of_reply",
]
