"""The verdict on disclosure, put in words for readers and operators."""

from uuid import UUID

from apps.conversations.models import Conversation, disclosable
from formation.errors import Refusal


def feed_unavailable() -> Refusal:
    return Refusal(403, "feed_unavailable", "This conversation is not available to this actor.")


def why_undisclosable(conversation_id: UUID) -> str:
    """Empty if its text may reach its audience."""
    hidden = Conversation.objects.filter(~disclosable(), pk=conversation_id)
    match hidden.values_list("revoked", "connector__removed_at", "connector__agent__enabled").first():
        case None:
            return ""
        case (True, _, _):
            return "The conversation is revoked."
        case (_, None, False):
            return "The conversation's agent is disabled."
        case (_, None, _):
            return "The conversation used a tool source whose disclosure leaves its audience out."
    return "The conversation's connection was removed."
