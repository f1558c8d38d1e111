"""What a delivery says on a chat platform."""

from collections.abc import Sequence

from apps.connectors.chat.files import as_code
from apps.connectors.chat.splitting import with_fence_closed
from apps.conversations.models import ErrorReason, Message, Run, RunError
from apps.delivery.confirmations import confirmation_markdown
from apps.delivery.models import Delivery

NEW_CHAT = "This is a new chat. I will not use anything that was said before it."
NOTHING_TO_READ = "There is nothing in that message that I can read. Please write to me in text."
TOO_MANY_QUEUED = "Too many messages are waiting for me. Send this one again once I have answered them."
TOO_LONG = "That message is too long for me. Please send a shorter one."
OVER_BUDGET = "You have reached your limit for today. Please write again after 00:00 UTC."
STRANGER = "This bot is private. To use it, ask its operator to allow your id: `{id}`"
CONFIRMATION_CLOSED = "This request is closed."

_FILES_LISTED = 10
_NOTICES: dict[str, str] = {
    Delivery.Kind.AWAITING_APPROVAL: "I need an operator's approval to go on. I will answer once they decide.",
    Delivery.Kind.NEW_CHAT: NEW_CHAT,
}
_ANY_FAILURE = "Sorry, I could not answer that. Please try again."
# Each says what the reader can do. They name `new chat` because Slack keeps a leading slash for itself.
_FAILURES: dict[str, str] = {
    ErrorReason.CONTEXT_OVERFLOW: TOO_LONG,
    ErrorReason.AGENT_TOO_LARGE: "I am not set up correctly, so I cannot answer. Please tell whoever runs this bot.",
    ErrorReason.CONTENT_FILTERED: (
        "A content filter blocked that message or my answer. Please rephrase it, or send `new chat` to start afresh."
    ),
    RunError.TRUNCATED: "My answer was cut short. Please ask for a shorter one, or for one part at a time.",
    RunError.INVALID_REPLY: "I could not put together a usable answer. Please rephrase your message.",
    RunError.DISCLOSURE_DENIED: "I may not show that answer here. Please ask whoever runs this bot.",
    RunError.STEP_LIMIT: "That took more steps than I am allowed. Please ask for one thing at a time.",
}


def markdown_of(delivery: Delivery) -> str | None:
    """None if it has nothing to say, and only clears previews away."""
    if delivery.kind == Delivery.Kind.RUN_FAILED and delivery.run:
        return _failure_notice(delivery.run)
    if delivery.input:
        return confirmation_markdown(delivery.input)
    if delivery.kind in _NOTICES or delivery.message is None:
        return _NOTICES.get(delivery.kind)
    if delivery.message.format == Message.Format.MARKDOWN:
        return with_fence_closed(delivery.message.text)
    # An envelope is JSON, which Markdown would mangle. No line of JSON can close a fence.
    return f"```json\n{delivery.message.text}\n```"


def unread_notice(problems: Sequence[tuple[str, str]], *, nothing_else: bool) -> str:
    """`problems` holds the name of each file that is of no use, and why."""
    lines = [f"I could not read {as_code(name)}. {problem}" for name, problem in problems[:_FILES_LISTED]]
    return "\n\n".join([*lines, NOTHING_TO_READ] if nothing_else else lines)


def _failure_notice(run: Run) -> str:
    return _FAILURES.get(run.error_reason) or _FAILURES.get(run.error, _ANY_FAILURE)
