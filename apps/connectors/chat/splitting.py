"""Cutting a long text into messages, at the places where a reader minds least."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from markdown_it import MarkdownIt

CODE_SPAN = r"\\[\\`]|(?P<ticks>`++)(?:(?s:(?!\n[ \t]*\n).){1,1000}?(?<!`)(?P=ticks)(?!`))?"
"""Inline code, or backticks that open none. Put first in a pattern, it lets the rest match only prose."""

_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")
_BREAKS = (re.compile(r"\n[ \t]*\n"), re.compile(r"\n"), re.compile(r"[ \t]"))
_LEADING_BLANK_LINES = re.compile(r"\A(?:[ \t]*\n)+")
# Room for the line that closes a code block, and the most that the line which reopens it may take.
_FENCE_LINE = 200


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def cut(
    text: str,
    start: int,
    limit: int,
    *,
    size: Callable[[str], int] = utf16_length,
    in_code: Callable[[int], object] = lambda position: False,
) -> int:
    """Where the message that begins at `start` ends: after a paragraph, else a line, else a word."""
    window = text[start : start + limit]
    end = start + bisect_right(range(1, len(window) + 1), limit, key=lambda length: size(window[:length]))
    if end == len(text):
        return end
    paragraphs, lines, words = (
        [found.end() for found in kind.finditer(text, start, end)] for kind in _BREAKS
    )
    for places in ([place for place in paragraphs if not in_code(place)], lines, words):
        if places:
            return places[-1]
    return next((place for place in range(end, start, -1) if not _joined(text, place)), end)


def _joined(text: str, place: int) -> bool:
    """Whether the characters on both sides make one sign, such as an accented letter or a family emoji."""
    after = text[place]
    return "\u200d" in (text[place - 1], after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")


@dataclass(frozen=True)
class CodeBlock:
    start: int
    end: int
    opener: str
    """The line that opens it. Empty, like `closer`, if the block is indented rather than fenced."""
    closer: str


def code_blocks(markdown: str) -> list[CodeBlock]:
    lines = markdown.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    blocks = []
    for token in _BLOCKS.parse(markdown):
        if token.type in ("fence", "code_block") and token.map:
            first, after = token.map
            opener = closer = ""
            if token.type == "fence" and utf16_length(lines[first]) < _FENCE_LINE:
                opener = lines[first] + "\n"
                closer = re.sub(r"[^>\s]", " ", opener.partition(token.markup)[0]) + token.markup
            blocks.append(CodeBlock(offsets[first], min(offsets[after], len(markdown)), opener, closer))
    return blocks


def outside_code_blocks(markdown: str, change: Callable[[str], str]) -> str:
    markdown = unix_lines(markdown)
    pieces, start = [], 0
    for block in code_blocks(markdown):
        pieces += [change(markdown[start : block.start]), markdown[block.start : block.end]]
        start = block.end
    return "".join([*pieces, change(markdown[start:])])


def with_fence_closed(markdown: str) -> str:
    """For an answer that ends inside a code block, which not every platform would show as code."""
    markdown = unix_lines(markdown)
    for block in code_blocks(markdown)[-1:]:
        closed = markdown.removesuffix("\n") + "\n" + block.closer
        # After a block that is closed already, that line would open another.
        if block.closer and code_blocks(closed)[-1].start == block.start:
            return closed
    return markdown


def split_markdown(markdown: str, limit: int) -> list[str]:
    """Parts of at most `limit` UTF-16 units. A code block that is cut is closed, and reopened in the next."""
    markdown = unix_lines(markdown)
    if utf16_length(markdown) <= limit:
        return [markdown]
    parts = (_LEADING_BLANK_LINES.sub("", part).rstrip("\n") for part in _parts(markdown, limit))
    return [part for part in parts if part.strip()]


def _parts(markdown: str, limit: int) -> Iterator[str]:
    blocks = code_blocks(markdown)

    def block_around(place: int) -> CodeBlock | None:
        index = bisect_right(blocks, place - 1, key=lambda block: block.start) - 1
        return blocks[index] if index >= 0 and place < blocks[index].end else None

    start, reopening = 0, ""
    while start < len(markdown):
        end = cut(markdown, start, limit - utf16_length(reopening) - _FENCE_LINE, in_code=block_around)
        block = block_around(end)
        if block and block.opener:
            end = _inside_code(markdown, block, start, end, limit - _FENCE_LINE)
            block = block_around(end)
        part = reopening + markdown[start:end]
        yield part.removesuffix("\n") + "\n" + block.closer if block else part
        start, reopening = end, block.opener if block else ""


def _inside_code(markdown: str, block: CodeBlock, start: int, end: int, limit: int) -> int:
    """Move a cut that would leave one of the parts an empty code block."""
    code_start = block.start + len(block.opener)
    if end <= code_start:
        if start < block.start:
            return block.start
        end = cut(markdown, code_start, limit - utf16_length(block.opener))
    if block.end - end < _FENCE_LINE and markdown[end : block.end].strip() == block.closer.strip():
        return block.end
    return end
