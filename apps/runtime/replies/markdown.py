"""Finding Markdown's code in a text that is still arriving."""

import re
from collections import defaultdict, deque

from apps.runtime.replies.blocks import Blocks, Line
from apps.runtime.replies.incoming import IncomingText, Scan

_NO_BLOCK_MARKER = re.compile(r"[^ \t\r>*+_=#~0-9.)-]")
_NO_BACKTICK = re.compile("[^`]")
_BACKTICK_OR_NEWLINE = re.compile("[`\n]")
_NEWLINE = re.compile("\n")


class Markdown:
    """Moves the text's cursor over code. Its caller reads the prose, and says when it meets a line or a backtick."""

    def __init__(self, text: IncomingText) -> None:
        self._text = text
        self._blocks = Blocks()
        # Where the paragraph's runs of backticks end, by length. A search for each opening could be quadratic.
        self._run_ends: dict[int, deque[int]] = defaultdict(deque)
        self._indexed_to = 0
        self._paragraph_ended = False

    def begin_document(self) -> Scan[None]:
        self._blocks = Blocks()
        return self.begin_line()

    def begin_line(self) -> Scan[None]:
        """From the start of a line, move past any lines of code."""
        text = self._text
        while True:
            self._blocks = self._blocks.after((yield from self._head(text.cursor, advance=True)))
            if self._blocks.line is not Line.CODE:
                return
            _, newline = yield from text.find(_NEWLINE, text.cursor, advance=True)
            if not newline:
                return
            text.cursor += 1

    def _head(self, start: int, *, advance: bool) -> Scan[str]:
        """As much of a line as it takes to know its kind."""
        text = self._text
        end, character = yield from text.find(_NO_BLOCK_MARKER, start, advance=advance)
        if character == "`":
            ticks_start = end
            # In an open fence they are code whatever follows.
            advance = advance and self._blocks.stays_in_fence(text.slice(start, end + 1))
            end, _ = yield from text.find(_NO_BACKTICK, end, advance=advance)
            if end - ticks_start >= 3:
                # Another backtick on the line would make this inline code, and no fence.
                end, _ = yield from text.find(_BACKTICK_OR_NEWLINE, end, advance=advance)
        return text.slice(start, end + 1)

    def code_span(self) -> Scan[tuple[int, bool]]:
        """From a backtick: where the inline code ends and true, or else where the backticks do and false."""
        start = self._text.cursor
        opened_at, _ = yield from self._text.find(_NO_BACKTICK, start)
        if opened_at > self._indexed_to:
            self._run_ends.clear()
            self._indexed_to, self._paragraph_ended = opened_at, False
        run_ends = self._run_ends[opened_at - start]
        while run_ends and run_ends[0] <= opened_at:
            run_ends.popleft()
        while not run_ends and not self._paragraph_ended:
            yield from self._index_further()
        return (run_ends[0], True) if run_ends else (opened_at, False)

    def _index_further(self) -> Scan[None]:
        at, character = yield from self._text.find(_BACKTICK_OR_NEWLINE, self._indexed_to)
        if character == "`":
            self._indexed_to, _ = yield from self._text.find(_NO_BACKTICK, at)
            self._run_ends[self._indexed_to - at].append(self._indexed_to)
        elif (
            character
            and self._blocks.after((yield from self._head(at + 1, advance=False))).line is Line.CONTINUATION
        ):
            self._indexed_to = at + 1
        else:
            self._indexed_to, self._paragraph_ended = at, True
