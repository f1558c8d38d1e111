"""The guards, which say what may be published of an answer that is still arriving."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable

from apps.runtime.replies import spellings, syntax
from apps.runtime.replies.incoming import StreamPattern
from apps.runtime.replies.scanner import Scanner
from apps.runtime.replies.spellings import StartsInside

# Every repeat is bounded, so that an undecided tail stays short.
_CALLEE = r"\s{0,16}+[\w.-]{1,64}+\(\s{0,16}+"
_CALL_LIST = rf"""\[{_CALLEE}(?:["']|\w{{1,64}}+\ ?=|\)(?:,|\](?!\()))"""
"""The start of a Python call list, such as `[search(q="x")]`. A link such as `[len()](url)` is not one."""

_TAG = StreamPattern(f"{spellings.OPENER}|{spellings.LONE_CLOSER}")
_CONTROL = re.compile(rf"[{{<`]|(?=[\[◁])(?:{_TAG.whole.pattern}|\[(?:TOOL_CALLS|ARGS)\]|{_CALL_LIST})")
_UNDECIDED = re.compile(
    rf"(?=[\[◁])(?:{_TAG.beginning.pattern}"
    rf"|\[(?:\s{{0,16}}+[\w.-]{{0,64}}+|{_CALLEE}(?:\w{{0,64}}+\ ?|\)\]?))\Z)"
)
_OPENING = StreamPattern(f"{syntax.CHANNEL}|{spellings.FIRST_OPENER}|{spellings.WRAPPER}")


def _bare_calls(tool_names: Iterable[str]) -> tuple[str, ...]:
    """A call with no brackets around it can be told from prose only by its name."""
    return tuple(f"{name}(" for name in tool_names)


class Guard(ABC):
    def __init__(self, *, starts_in_reasoning: StartsInside, tool_names: Collection[str]) -> None:
        self._scanner = Scanner(starts_in_reasoning=starts_in_reasoning, tool_names=tool_names)
        self._holding = False
        self._has_published = False
        self._read_to = 0

    def feed(self, piece: str) -> str:
        """Take the answer's next piece, and return the text that may be published now."""
        # Prose needs no parser, so the scanner is left behind until there is something for it to find.
        self._scanner.text.append(piece)
        if self._holding or self._scanner.may_be_inside:
            self._scanner.catch_up()
        if self._holding or self._scanner.may_be_inside:
            return ""
        public = self._release()
        self._has_published |= bool(public)
        return public

    def finish(self) -> None:
        """The text has ended, which settles `published_reasoning`."""
        self._scanner.feed("", last=True)

    @property
    def published_reasoning(self) -> bool:
        """Reasoning that nothing had opened has been closed, after text that passed for the answer."""
        return self._has_published and self._scanner.late_closer

    @abstractmethod
    def _release(self) -> str: ...


class ReplyGuard(Guard):
    """The default. Prose passes, and from the first thing that could be control syntax the rest waits."""

    def __init__(self, *, starts_in_reasoning: StartsInside, tool_names: Collection[str]) -> None:
        super().__init__(starts_in_reasoning=starts_in_reasoning, tool_names=tool_names)
        self._calls = _bare_calls(tool_names)
        self._after_reasoning = bool(starts_in_reasoning)
        self._at_opening = True
        self._leading_space: list[str] = []
        self._undecided = ""

    def _release(self) -> str:
        written = self._scanner.text
        start = self._read_to or (self._scanner.findings[0].end if self._after_reasoning else 0)
        text = self._undecided + written.slice(start, written.length)
        self._undecided, self._read_to = "", written.length
        if not self._at_opening:
            return self._prose(text)
        words = text.lstrip()
        if space := text.removesuffix(words):
            self._leading_space.append(space)
        if prose := self._opening_prose(words):
            self._at_opening = False
            return "".join(self._leading_space) + prose
        return ""

    def _opening_prose(self, words: str) -> str:
        if words.startswith(self._calls) or _OPENING.whole.match(words):
            self._holding = True
        elif any(call.startswith(words) for call in self._calls) or _OPENING.beginning.match(words):
            self._undecided += words
        else:
            return self._prose(words)
        return ""

    def _prose(self, text: str) -> str:
        if tail := _UNDECIDED.search(text):
            text, self._undecided = text[: tail.start()], tail[0]
        if control := _CONTROL.search(text):
            text, self._holding = text[: control.start()], True
        if tail or control:
            self._scanner.catch_up()
        return text


def passes_whole(text: str, tool_names: Iterable[str]) -> bool:
    """Whether the guard would hold back none of a text that is known to be complete."""
    words = text.lstrip()
    return not (
        words.startswith(_bare_calls(tool_names)) or _OPENING.whole.match(words) or _CONTROL.search(text)
    )
