"""Final validation: turns what a model wrote into the canonical reply, or says what was wrong with it."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from apps.runtime.replies.guard import CALL_LIST, END_OF_REASONING
from apps.runtime.replies.schema import find_mismatch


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


_TOOL_CALL_AS_TEXT = (
    "Your reply held a tool call written as text, which does nothing. Write the answer itself, "
    "and put any call syntax that you mean to show in a code block, with words around it."
)
_QUOTE_TAGS = "Write only the answer, and put any tag that you mean to show in backticks."
_UNMARKED_REASONING = "Your reply began with your private reasoning. Write only the answer."

_REASONING_TAGS = {
    "<think>": END_OF_REASONING,
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
    "<|channel>": "<channel|>",
}
_OPENER = "|".join(map(re.escape, _REASONING_TAGS))
_CLOSER = "|".join(map(re.escape, _REASONING_TAGS.values()))
_LEADING_OPENER = re.compile(rf"\s*+({_OPENER})")

# Repeats are possessive throughout: no input may make a pattern backtrack.
_LANDMARK = re.compile(
    rf"""
      ^[ \t>]*+(?:(?:[-*+]|\d{{1,9}}[.)])[ ]++)?(?P<fence>`{{3,}}+(?=[^`\n]*+$)|~{{3,}}+)
    | (?P<indented>(?:\A|^\r?\n)(?:(?:[ ]{{4}}|\t)[^\n]*+\n?)++)
    | (?P<escape>\\[\\`])
    | (?P<ticks>`++)
    | (?P<opener>{_OPENER})
    | (?<=[ ("'])(?P<mentioned>{_CLOSER})(?=[ .,;:)"'])
    | (?P<closer>{_CLOSER})
    | (?P<markup>
          </?(?:\w{{1,16}}:)?(?:tool_calls?|function_calls?|tool_use)> | <function= | <invoke[ ]name=
        | <｜(?:DSML｜|tool▁) | <\|(?:tool_call|python_tag\||channel\||message\||call\|)
        | \[TOOL_CALLS\] | \[ARGS\]\s*+\{{ | \bto=functions\.
      )
    | (?={CALL_LIST})\[\s*+(?P<listed>[\w.-]++)
    | \{{\s*+"(?:name|tool)"\s*+:\s*+"(?P<named>[\w.-]{{1,64}}+)"\s*+,
      \s*+"(?:arguments|parameters|args|input)"
    """,
    re.MULTILINE | re.VERBOSE,
)
_CLOSING_FENCE = re.compile(r"^[ \t>]*+(`{3,}+|~{3,}+)[ \t\r]*+$", re.MULTILINE)
_END_OF_PARAGRAPH = re.compile(r"\n(?=[ \t\r]*+(?:\n|```|~~~))")
_LONE_DATA_BLOCK = re.compile(r"```(?:json|tool_call|tool_code)\s(.*)```", re.DOTALL)
_BARE_CALL = re.compile(r"""([\w.-]++)\(\s*+(?:(?:["'{]|\w++ ?=).*)?\)""", re.DOTALL)

_HARMONY_OPENING = re.compile(
    r"\s*+(?:(?P<certain><\|(?:start|channel)\|>|assistant(?:analysis|commentary|final)|analysis(?=[A-Z]))"
    r"|analysis|commentary)"
)
_HARMONY_FINAL = re.compile(r"assistantfinal|<\|channel\|>final(?: ?<\|constrain\|>\w++)?<\|message\|>")
_GEMMA_OPENING = re.compile(r"\s*+thought\r?\n")


def validate_reply(
    text: str,
    *,
    starts_in_reasoning: bool,
    reply_schema: dict[str, Any] | None,
    tool_names: Collection[str],
    last_try: bool = False,
    cut_short: bool = False,
) -> ValidReply:
    """Remove reasoning, keep every other character, and raise `InvalidReply` if the rest is no reply."""
    reply = _after_leading_reasoning(text, starts_in_reasoning=starts_in_reasoning)
    # In a JSON document, tags can only be the content of strings.
    if not isinstance(_json_or_none(reply), dict | list):
        reply = _without_reasoning_spans(reply, tool_names)
    if not reply.strip():
        raise InvalidReply("Your reply was empty. Write the answer.", rule="empty")
    if reply_schema is not None:
        if mismatch := find_mismatch(reply, reply_schema):
            raise InvalidReply(mismatch, rule="schema_mismatch")
    elif _is_one_tool_call(reply.strip(), tool_names):
        raise InvalidReply(_TOOL_CALL_AS_TEXT, rule="tool_call_as_text")
    return ValidReply(reply)


def _after_leading_reasoning(text: str, *, starts_in_reasoning: bool) -> str:
    if starts_in_reasoning:
        _, end, text = text.partition(END_OF_REASONING)
        if not end:
            raise InvalidReply(
                f"You never ended your reasoning. Write {END_OF_REASONING}, then the answer.",
                rule="unclosed_reasoning",
            )
    if opening := _HARMONY_OPENING.match(text):
        if final := _HARMONY_FINAL.search(text):
            return text[final.end() :].removesuffix("<|return|>").removesuffix("<|end|>")
        if opening["certain"]:
            raise InvalidReply(_UNMARKED_REASONING, rule="unmarked_reasoning")
    if _GEMMA_OPENING.match(text):
        # Nothing marks where this reasoning ends.
        raise InvalidReply(_UNMARKED_REASONING, rule="unmarked_reasoning")
    position = 0
    while opener := _LEADING_OPENER.match(text, position):
        position = _end_of_span(text, opener[1], opener.end())
    return text[position:]


def _end_of_span(text: str, opener: str, start: int) -> int:
    closer = _REASONING_TAGS[opener]
    end = text.find(closer, start)
    if end < 0:
        raise InvalidReply(
            f"Your reply opened {opener} and never closed it. {_QUOTE_TAGS}", rule="unclosed_reasoning"
        )
    return end + len(closer)


def _without_reasoning_spans(text: str, tool_names: Collection[str]) -> str:
    """Walk the text once, stepping over Markdown code, and refuse tool calls met on the way."""
    code_spans = _CodeSpans(text)
    kept: list[str] = []
    kept_from = position = 0
    wrote_call = False
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        match landmark.lastgroup:
            case "fence":
                position = _end_of_fence(text, landmark["fence"], position)
            case "ticks":
                position = code_spans.end(len(landmark["ticks"]), position)
            case "opener":
                kept.append(text[kept_from : landmark.start()])
                kept_from = position = _end_of_span(text, landmark["opener"], position)
            case "mentioned":
                # Inside a sentence. To cut here could lose half an answer, and to keep it could show reasoning.
                raise InvalidReply(
                    f"Your reply held {landmark[0]} with no opening tag. {_QUOTE_TAGS}",
                    rule="reasoning_tags_mentioned",
                )
            case "closer":
                # The chat template opened this span, so all that came before was reasoning.
                kept, kept_from, wrote_call = [], position, False
            case "markup":
                wrote_call = True
            case "listed" | "named" as kind:
                wrote_call |= landmark[kind] in tool_names
    if wrote_call:
        raise InvalidReply(_TOOL_CALL_AS_TEXT, rule="tool_call_as_text")
    return "".join(kept) + text[kept_from:]


def _end_of_fence(text: str, fence: str, start: int) -> int:
    closers = (line.end() for line in _CLOSING_FENCE.finditer(text, start) if line[1].startswith(fence))
    return next(closers, len(text))


class _CodeSpans:
    """Finds where inline code ends from an index, since a search for each opening could be quadratic."""

    def __init__(self, text: str) -> None:
        self._paragraph_ends = [*(end.start() for end in _END_OF_PARAGRAPH.finditer(text)), len(text)]
        self._run_ends: dict[int, list[int]] = defaultdict(list)
        for run in re.finditer("`+", text):
            self._run_ends[len(run[0])].append(run.end())

    def end(self, ticks: int, start: int) -> int:
        """The end of the paragraph's next run of as many backticks, or `start` if there is none."""
        run_ends = self._run_ends[ticks]
        following = bisect_right(run_ends, start)
        paragraph_end = self._paragraph_ends[bisect_right(self._paragraph_ends, start - 1)]
        closed = following < len(run_ends) and run_ends[following] <= paragraph_end
        return run_ends[following] if closed else start


def _is_one_tool_call(reply: str, tool_names: Collection[str]) -> bool:
    """Whether the whole reply, bare or fenced as data, is a call of an offered tool."""
    if block := _LONE_DATA_BLOCK.fullmatch(reply):
        reply = block[1].strip()
    if call := _BARE_CALL.fullmatch(reply):
        return call[1] in tool_names
    value = _json_or_none(reply)
    if isinstance(value, dict):
        value = value.get("tool_calls", [value])
    return isinstance(value, list) and any(_is_json_call(item, tool_names) for item in value)


def _is_json_call(value: Any, tool_names: Collection[str]) -> bool:
    match value:
        case {"function": {"name": str(name)}}:
            return name in tool_names
        case {"name": str(name)} | {"tool": str(name)}:
            return name in tool_names and not value.keys().isdisjoint(
                ("arguments", "parameters", "args", "input")
            )
    return False


def _json_or_none(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
