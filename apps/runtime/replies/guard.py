"""The default guard, which needs no parser because it stops before any code.

Prose passes. From the first thing that could be control syntax, the rest waits for final validation.
"""

import re
from collections.abc import Iterable

from apps.runtime.replies.syntax import END_OF_REASONING, OPENINGS

# Every repeat is bounded, so that an undecided tail stays short.
_CALLEE = r"\s{0,16}+[\w.-]{1,64}+\(\s{0,16}+"
_CALL_LIST = rf"""\[{_CALLEE}(?:["']|\w{{1,64}}+\ ?=|\)(?:,|\](?!\()))"""
"""The start of a Python call list, such as `[search(q="x")]`. A link such as `[len()](url)` is not one."""

_CONTROL = re.compile(rf"[{{<`]|\[(?:/?THINK|TOOL_CALLS|ARGS)\]|{_CALL_LIST}")
_UNDECIDED = re.compile(
    rf"\[(?:/[A-Z]{{0,5}}|\s{{0,16}}+[\w.-]{{0,64}}+|{_CALLEE}(?:\w{{0,64}}+\ ?|\)\]?))\Z"
)


def _held_openings(tool_names: Iterable[str]) -> tuple[str, ...]:
    """A call with no brackets around it can be told from prose only by its name."""
    return (*OPENINGS, *(f"{name}(" for name in tool_names))


class ReplyGuard:
    def __init__(self, *, starts_in_reasoning: bool, tool_names: Iterable[str]) -> None:
        self._openings = _held_openings(tool_names)
        self._in_reasoning = starts_in_reasoning
        self._at_opening = True
        self._holding = False
        self._leading_space: list[str] = []
        self._undecided = ""

    def feed(self, piece: str) -> str:
        """Take the answer's next piece, and return the text that may be published now."""
        if self._holding:
            return ""
        text, self._undecided = self._undecided + piece, ""
        if self._in_reasoning:
            text = self._after_reasoning(text)
        if not self._at_opening:
            return self._prose(text)
        words = text.lstrip()
        if space := text.removesuffix(words):
            self._leading_space.append(space)
        if prose := self._opening_prose(words):
            self._at_opening = False
            return "".join(self._leading_space) + prose
        return ""

    def _after_reasoning(self, text: str) -> str:
        _, end, answer = text.partition(END_OF_REASONING)
        if end:
            self._in_reasoning = False
        else:
            self._undecided = text[-len(END_OF_REASONING) :]
        return answer

    def _opening_prose(self, words: str) -> str:
        if words.startswith(self._openings):
            self._holding = True
        elif any(opening.startswith(words) for opening in self._openings):
            self._undecided += words
        else:
            return self._prose(words)
        return ""

    def _prose(self, text: str) -> str:
        if tail := _UNDECIDED.search(text):
            text, self._undecided = text[: tail.start()], tail[0]
        if control := _CONTROL.search(text):
            self._holding = True
            return text[: control.start()]
        return text


def passes_whole(text: str, tool_names: Iterable[str]) -> bool:
    """Whether the guard would hold back none of a text that is known to be complete."""
    return not (text.lstrip().startswith(_held_openings(tool_names)) or _CONTROL.search(text))
