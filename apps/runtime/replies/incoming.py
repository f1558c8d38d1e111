"""A text that is still arriving, and ways to read it that wait for as much as they need.

A reader is a generator, which yields when it needs more text. It answers only once no further text could change the
answer. So a parser built from readers is written as if the text were whole, and cannot tell how it was split.
"""

import io
import re
from collections.abc import Collection, Generator
from typing import TypeVar

T = TypeVar("T")
Scan = Generator[None, None, T]

_SEARCH_WINDOW = 256
_LONGEST_MATCH = 512
_LONGEST_TAG = 80
_NOT_SPACE = re.compile(r"\S")
_REGEX_TOKEN = re.compile(
    r"\(\?(?:P<\w+>|i?:)|\{\d+,\d+\}|\\b|[()|?]|(?P<character>\\.|\[(?:\\.|[^]])+\]|.)", re.DOTALL
)


class StreamPattern:
    """A regular expression that also knows the beginnings of its matches.

    It may use groups, alternatives, `?` and `{m,n}`. No match may be the beginning of another. A group with no name
    captures the name of a tool.
    """

    def __init__(self, source: str) -> None:
        self.whole = re.compile(source)
        or_the_end = _REGEX_TOKEN.sub(
            lambda token: rf"(?:{token[0]}|\Z)" if token["character"] else token[0], source
        )
        self.beginning = re.compile(rf"(?:{or_the_end})\Z")


def _tool_named(match: re.Match[str]) -> str | None:
    return match[match.lastindex] if match.lastindex and not match.lastgroup else None


class IncomingText:
    def __init__(self, tool_names: Collection[str]) -> None:
        # Adding to a str would copy all of it each time.
        self._buffer = io.StringIO(newline="")
        self.tool_names = tool_names
        self.length = 0
        self.ended = False
        self.cursor = 0
        """All that comes before has been read for good."""

    def append(self, piece: str) -> None:
        self._buffer.seek(self.length)
        self.length += self._buffer.write(piece)

    def slice(self, start: int, end: int) -> str:
        self._buffer.seek(start)
        return self._buffer.read(max(0, min(end, self.length) - start))

    def truncate(self, length: int) -> None:
        self.length = length

    def until_end(self) -> Scan[str]:
        while not self.ended:
            yield
        return self.slice(0, self.length)

    def peek(self, start: int, count: int) -> Scan[str]:
        while self.length < start + count and not self.ended:
            yield
        return self.slice(start, start + count)

    def find(self, character: re.Pattern[str], start: int, *, advance: bool = False) -> Scan[tuple[int, str]]:
        """The next such character and its place, or the end and "". With `advance`, the cursor follows."""
        while True:
            window = self.slice(start, start + _SEARCH_WINDOW)
            found = character.search(window)
            start += found.start() if found else len(window)
            if advance:
                self.cursor = start
            if found:
                return start, found[0]
            if start >= self.length:
                if self.ended:
                    return self.length, ""
                yield

    def skip_space(self, start: int) -> Scan[tuple[int, str]]:
        return self.find(_NOT_SPACE, start)

    def find_tag(self, tag: re.Pattern[str], start: int) -> Scan[tuple[int, int] | None]:
        """Where the next one starts and ends."""
        while not (found := tag.search(self.slice(start, start + _SEARCH_WINDOW))):
            searched_to = min(start + _SEARCH_WINDOW, self.length)
            start = max(start, searched_to - _LONGEST_TAG)
            if searched_to == self.length:
                if self.ended:
                    return None
                yield
        return start + found.start(), start + found.end()

    def match(self, pattern: StreamPattern, start: int) -> Scan[re.Match[str] | None]:
        while True:
            window, offset = self._window(start)
            # A pattern that waits for one more character, to see what it is not, gets one.
            if match := pattern.whole.match(f"{window}\0" if self.ended else window, offset):
                tool = _tool_named(match)
                return match if tool is None or tool in self.tool_names else None
            if self.ended or not self.ends_inside(pattern, start):
                return None
            yield

    def ends_inside(self, pattern: StreamPattern, start: int) -> bool:
        """Whether all the text from `start` is the beginning of a match."""
        match = pattern.beginning.match(*self._window(start))
        if match is None:
            return False
        tool = _tool_named(match)
        return tool is None or any(name.startswith(tool) for name in self.tool_names)

    def _window(self, start: int) -> tuple[str, int]:
        """With one character before it, for `\\b`."""
        offset = min(start, 1)
        return self.slice(start - offset, start + _LONGEST_MATCH), offset
