"""A confirmation in words, for webhooks and chat platforms."""

import json

from apps.conversations.models import Confirmation

_OUTCOMES: dict[str, str] = {
    Confirmation.Status.APPROVED: "was confirmed.",
    Confirmation.Status.DENIED: "was declined, and will not run.",
    Confirmation.Status.EXPIRED: "was not confirmed in time, and will not run.",
}


def confirmation_markdown(confirmation: Confirmation) -> str:
    """As it stands now. The title and the arguments are others' text, so both are shown as code."""
    title = " ".join(confirmation.title.replace("`", "'").split())
    if outcome := _OUTCOMES.get(confirmation.status):
        return f"`{title}` {outcome}"
    # No line of JSON can close a fence.
    arguments = json.dumps(confirmation.arguments, ensure_ascii=False, indent=2)
    return f"May I run `{title}`?" + (f"\n\n```json\n{arguments}\n```" if confirmation.arguments else "")
