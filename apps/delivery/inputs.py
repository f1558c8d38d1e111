"""An input in words, for webhooks and chat platforms."""

import json
import re
import unicodedata

from apps.conversations.models import Input

_OUTCOMES: dict[str, str] = {
    Input.Status.APPROVED: "was confirmed.",
    Input.Status.DENIED: "was declined, and will not run.",
    Input.Status.EXPIRED: "was not confirmed in time, and will not run.",
}


def input_markdown(asked: Input) -> str:
    """As it stands now. A client tool's call is for a program, and has none."""
    if asked.kind == Input.Kind.SIGN_IN:
        return _sign_in(asked)
    return _confirmation(asked) if asked.kind == Input.Kind.CONFIRMATION else ""


def _as_code(name: str) -> str:
    return "`" + _visible(" ".join(name.replace("`", "'").split())) + "`"


def _sign_in(asked: Input) -> str:
    source, url = _as_code(asked.request["source"]), asked.request["url"]
    if asked.status == Input.Status.ANSWERED:
        return f"You are signed in to {source}."
    if asked.status != Input.Status.PENDING:
        return f"You did not sign in to {source}."
    how = (
        f" [Sign in]({url}), and send me the code if you are shown one. The link is for you alone."
        if url
        else ""
    )
    return f"To go on, I need you to sign in to {source}.{how}"


def _confirmation(confirmation: Input) -> str:
    """The title and the arguments are others' text, so both are shown as code."""
    title = _as_code(confirmation.request["title"])
    if outcome := _OUTCOMES.get(confirmation.status):
        return f"{title} {outcome}"
    arguments = confirmation.request["arguments"]
    shown = _visible(json.dumps(arguments, ensure_ascii=False, indent=2))
    return f"May I run {title}?" + (f"\n\n```json\n{shown}\n```" if arguments else "")


def _visible(text: str) -> str:
    """Write as JSON's escapes whatever could hide or reorder what is being confirmed, or end its code block."""
    shown = (
        json.dumps(one)[1:-1] if unicodedata.category(one) in ("Cf", "Zl", "Zp") else one for one in text
    )
    return re.sub("`{3,}", lambda fence: r"\u0060" * len(fence[0]), "".join(shown))
