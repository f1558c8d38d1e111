"""Final validation: turns what a model wrote into the canonical reply, or says what was wrong with it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from apps.runtime.replies.calls import names_a_tool
from apps.runtime.replies.detections import Detected, Detection
from apps.runtime.replies.scanner import Scanner, scan
from apps.runtime.replies.schema import find_mismatch
from apps.runtime.replies.spellings import StartsInside

_JSON_FENCE = re.compile(r"(`{3,}+|~{3,}+)[ \t]*(?:json[c5]?)?", re.IGNORECASE)
_TOOL_CALL_AS_TEXT = (
    "Your reply held a tool call written as text, which does nothing. Write the answer itself, "
    "and put any call syntax that you mean to show in a code block, with words around it."
)
_OFFERED_CALL_AS_TEXT = (
    "Your reply held a tool call written as text, so the tool did not run and you have no result. "
    "Call the tool now, in the form that your instructions give for calls. Never make up its result."
)
_QUOTE_TAGS = "Write only the answer, and put any tag that you mean to show in backticks."
_REMOVED = (
    "Text marked by reasoning tags was removed, although the reply may only have been mentioning the tags."
)


class InvalidReply(Exception):
    """`str()` tells the model what to put right. It may quote the reply, so it is not for logs."""

    def __init__(self, message: str, *, rule: str) -> None:
        super().__init__(message)
        self.rule = rule


@dataclass(frozen=True)
class ValidReply:
    text: str
    removed: str = ""
    """For operators: that a span which may have been a mention was removed. It quotes nothing."""


def validate_reply(
    text: str,
    *,
    starts_in_reasoning: StartsInside,
    reply_schema: dict[str, Any] | None,
    tool_names: Collection[str],
    may_call: bool = False,
    last_try: bool = False,
    cut_short: bool = False,
) -> ValidReply:
    """Remove reasoning, keep every other character, and raise `InvalidReply` if the rest is no reply.

    What may be a mention of reasoning tags is refused, except on the `last_try`, when it is removed. Text that was
    `cut_short` has no further try, and loses whatever control syntax it ends inside. With `may_call`, the request
    allowed the tools to be called.
    """
    # An envelope may have any shape that its schema allows, even a call's.
    callable_names = tool_names if reply_schema is None else ()
    scanner = scan(
        text, starts_in_reasoning=starts_in_reasoning, tool_names=callable_names, cut_short=cut_short
    )
    for finding in scanner.findings:
        if not (cut_short or (last_try and finding.may_be_mention)):
            _refuse_unclear_reasoning(finding)
    told = _OFFERED_CALL_AS_TEXT if may_call and names_a_tool(text, tool_names) else _TOOL_CALL_AS_TEXT
    reply = _without_reasoning(scanner, told_of_call=told)
    if any(finding.kind in (Detected.SPAN, Detected.UNOPENED) for finding in scanner.findings):
        # The pieces on each side of a cut may join into a marker, or leave a call standing alone.
        again = scan(reply, starts_in_reasoning=False, tool_names=callable_names)
        if _without_reasoning(again, told_of_call=told) != reply:
            raise InvalidReply(f"Your reply still held reasoning. {_QUOTE_TAGS}", rule="unmarked_reasoning")
    if reply_schema is not None:
        reply = _out_of_its_fence(reply)
    if not reply.strip():
        raise InvalidReply("Your reply was empty. Write the answer.", rule="empty")
    if reply_schema is not None and (mismatch := find_mismatch(reply, reply_schema)):
        raise InvalidReply(mismatch, rule="schema_mismatch")
    doubted = any(finding.may_be_mention for finding in scanner.findings)
    return ValidReply(reply, _REMOVED if doubted else "")


def _out_of_its_fence(reply: str) -> str:
    """No JSON begins with a fence, and whatever else stands beside one is left to fail as JSON."""
    opening = _JSON_FENCE.match(text := reply.strip())
    if opening and text.endswith(opening[1]):
        return text[opening.end() :].rstrip(opening[1][0]).strip()
    return reply


def _refuse_unclear_reasoning(finding: Detection) -> None:
    if finding.may_be_mention:
        # To cut here could damage the answer, and to keep it could show reasoning.
        raise InvalidReply(
            f"Your reply held {finding.tag} inside a sentence. {_QUOTE_TAGS}", rule="reasoning_tags_mentioned"
        )
    if finding.kind is Detected.UNCLOSED:
        raise InvalidReply(
            f"Your reply opened {finding.tag} and never closed it. {_QUOTE_TAGS}"
            if finding.tag
            else "You never ended your reasoning. Write </think>, then the answer.",
            rule="unclosed_reasoning",
        )
    if finding.kind is Detected.PRIVATE_CHANNEL:
        raise InvalidReply(
            "Your reply began with your private reasoning. Write only the answer.", rule="unmarked_reasoning"
        )


def _without_reasoning(scanner: Scanner, *, told_of_call: str) -> str:
    """Raises if a call is left."""
    kept: list[str] = []
    kept_from, wrote_call = 0, False
    for finding in scanner.findings:
        if finding.kind is Detected.CALL:
            wrote_call = True
        elif finding.kind is Detected.UNOPENED:
            kept, kept_from, wrote_call = [], finding.end, False
        elif finding.kind is not Detected.DOUBTFUL_CODE:
            kept.append(scanner.text.slice(kept_from, finding.start))
            kept_from = finding.end
    if wrote_call:
        raise InvalidReply(told_of_call, rule="tool_call_as_text")
    return "".join(kept) + scanner.text.slice(kept_from, scanner.text.length)
