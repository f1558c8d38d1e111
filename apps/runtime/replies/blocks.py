"""CommonMark's block structure, a line at a time, as far as it decides what is code.

HTML blocks are not recognised, since Formation renders HTML as text.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

# Each line is checked against every open container, so their number has a bound.
_MAX_DEPTH = 32
_QUOTED = 0

_QUOTE = re.compile(r" {0,3}> ?")
_LIST_ITEM = re.compile(r" {0,3}(?:[-+*]|(?P<number>[0-9]{1,9})[.)])(?P<gap> {1,4}(?! )| |\Z)")
_RULE = re.compile(r" {0,3}([-*_])(?: *+\1){2,}+")
_UNDERLINE = re.compile(r" {0,3}(?:=++|-++)")
_HEADING = re.compile(r" {0,3}#{1,6}(?: |\Z)")
_FENCE = re.compile(r" {0,3}(`{3,}+(?![^`]*+`)|~{3,}+)")


class Line(Enum):
    NO_TEXT = auto()
    EMPTY_ITEM = auto()
    HEADING = auto()
    PARAGRAPH = auto()
    CONTINUATION = auto()
    CODE = auto()


class Blocks(NamedTuple):
    """What a line was, and what is open after it."""

    line: Line = Line.NO_TEXT
    containers: tuple[int, ...] = ()
    """From the outside in: `_QUOTED`, or how far a list item's content is indented."""
    fence: str = ""

    def after(self, head: str) -> "Blocks":
        """Take the next line. Its head will do: its markers, and the first character that is none."""
        text = head.expandtabs(4).rstrip(" \r\n")
        containers, column = self._continued_containers(text)
        continued = len(containers) == len(self.containers)
        if self.fence and continued:
            fence = _FENCE.fullmatch(text, column)
            return Blocks(Line.CODE, containers) if fence and fence[1].startswith(self.fence) else self

        in_paragraph = self.line in (Line.PARAGRAPH, Line.CONTINUATION)
        while len(containers) < _MAX_DEPTH:
            interrupts = in_paragraph and continued
            if _RULE.fullmatch(text, column) or (interrupts and _UNDERLINE.fullmatch(text, column)):
                return Blocks(Line.NO_TEXT, containers)
            if marker := _QUOTE.match(text, column):
                containers += (_QUOTED,)
            elif (marker := _LIST_ITEM.match(text, column)) and (not interrupts or _may_interrupt(marker)):
                if not marker["gap"]:
                    return Blocks(Line.EMPTY_ITEM, (*containers, len(marker[0]) + 1))
                containers += (len(marker[0]),)
            else:
                break
            column, in_paragraph = marker.end(), False

        if column >= len(text):
            return Blocks(Line.NO_TEXT, containers)
        if fence := _FENCE.match(text, column):
            return Blocks(Line.CODE, containers, fence[1])
        if _HEADING.match(text, column):
            return Blocks(Line.HEADING, containers)
        if in_paragraph:
            # Even a line that leaves out its containers' markers stays in them.
            return Blocks(Line.CONTINUATION, self.containers)
        return Blocks(Line.CODE if text.startswith("    ", column) else Line.PARAGRAPH, containers)

    def stays_in_fence(self, head: str) -> bool:
        return bool(self.fence) and self._continued_containers(head.expandtabs(4))[0] == self.containers

    def _continued_containers(self, text: str) -> tuple[tuple[int, ...], int]:
        column = 0
        for depth, indent in enumerate(self.containers):
            if indent == _QUOTED:
                marker = _QUOTE.match(text, column)
                continues, column = bool(marker), marker.end() if marker else column
            elif column >= len(text):
                continues = self.line is not Line.EMPTY_ITEM or depth < len(self.containers) - 1
            elif continues := text.startswith(" " * indent, column):
                column += indent
            if not continues:
                return self.containers[:depth], column
        return self.containers, column


def _may_interrupt(item: re.Match[str]) -> bool:
    """A list can cut into a paragraph only with an item that has content and, if numbered, is the first."""
    return bool(item["gap"]) and int(item["number"] or 1) == 1
