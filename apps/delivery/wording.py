"""What a delivery says on a chat platform."""

import re
from collections.abc import Sequence

from apps.connectors.chat.files import as_code
from apps.connectors.chat.splitting import with_fence_closed
from apps.conversations.models import ErrorReason, Message, Run, RunError
from apps.delivery.inputs import input_markdown
from apps.delivery.models import Delivery

NEW_CHAT = "This is a new chat. I will not use anything that was said before it."
NOTHING_TO_READ = "There is nothing in that message that I can read. Please write to me in text."
TOO_MANY_QUEUED = "Too many messages are waiting for me. Send this one again once I have answered them."
TOO_LONG = "That message is too long for me. Please send a shorter one."
OVER_BUDGET = "You have reached your limit for today. Please write again after 00:00 UTC."
STRANGER = "This bot is private. To use it, ask its operator to allow your id: `{id}`"
WRONG_CODE = "That sign-in code is wrong, used or expired. Open the link again, or ask me for a new one."
CONFIRMATION_CLOSED = "This request is closed."

_FILES_LISTED = 10
# An underscore inside a word, as in an address, is no markup.
_MARKUP = re.compile(r"[\\`*~\[\]]|(?<![^\W_])_|_(?![^\W_])")
_IN_A_LINK = str.maketrans({"(": "%28", ")": "%29"})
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
        return input_markdown(delivery.input)
    if delivery.kind in _NOTICES or delivery.message is None:
        return _NOTICES.get(delivery.kind)
    message = delivery.message
    if message.kind == Message.Kind.CARD:
        return _as_text(message.text)
    if message.format == Message.Format.MARKDOWN:
        return with_fence_closed(message.text) + _cited(message)
    # An envelope is JSON, which Markdown would mangle. No line of JSON can close a fence.
    return f"```json\n{message.text}\n```{_cited(message)}"


def _cited(reply: Message) -> str:
    links = [
        f"\n- [{_as_text(source.title)}]({source.url.translate(_IN_A_LINK)})"
        for source in reply.sources
        if source.cited
    ]
    return "".join(["\n\nSources:", *links]) if links else ""


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def unread_notice(problems: Sequence[tuple[str, str]], *, nothing_else: bool) -> str:
    """`problems` holds the name of each file that is of no use, and why."""
    lines = [f"I could not read {as_code(name)}. {problem}" for name, problem in problems[:_FILES_LISTED]]
    return "\n\n".join([*lines, NOTHING_TO_READ] if nothing_else else lines)


def _failure_notice(run: Run) -> str:
    return _FAILURES.get(run.error_reason) or _FAILURES.get(run.error, _ANY_FAILURE)
