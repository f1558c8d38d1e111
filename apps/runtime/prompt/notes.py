"""Cutting a summary, only ever between its notes. A cut inside one could turn it into something that nobody wrote."""

import re
from itertools import pairwise

GAP = "[Some notes are left out here.]"

# An indented line belongs to the note above it.
_NOTE = re.compile(r"\n(?=\S)")
# A short word before a full stop is more likely a title or an initial.
_SENTENCE = re.compile(r"(?:\w{4}\.|[!?])\s+|[。।\n]\s*")


def newest_apart(notes: str, cap: int) -> tuple[str, str]:
    """The older notes, and the newest: those that fill a quarter of `cap`, or else one of up to half."""
    starts = _starts(notes, cap)
    fitting = [start for start in starts if len(notes) - start <= cap // 4]
    fitting += [start for start in starts[-1:] if len(notes) - start <= cap // 2]
    start = fitting[0] if fitting else len(notes)
    return notes[:start].rstrip(), notes[start:]


def within(notes: str, cap: int) -> str:
    """The first notes and the newest, with a line between them that says so."""
    if len(notes) <= cap:
        return notes
    older, newest = newest_apart(notes, cap)
    newest = newest.removeprefix(GAP).lstrip()
    room = cap - len(newest) - len(GAP) - 2
    end = max((start for start in _starts(notes, cap) if start <= min(room, len(older)) + 1), default=0)
    first = notes[:end].rstrip().removesuffix(GAP).rstrip()
    return joined(first, GAP, newest) if len(first) <= room else joined(GAP, newest)


def without_the_unfinished(notes: str, cap: int) -> str:
    """Of a text that broke off."""
    return notes[: max(_starts(notes, cap), default=0)].rstrip()


def joined(*notes: str) -> str:
    return "\n".join(filter(None, notes))


def _starts(notes: str, cap: int) -> list[int]:
    """Where each note but the first begins. In a model's long paragraph, each sentence is one."""
    lines = [0, *(match.end() for match in _NOTE.finditer(notes)), len(notes)]
    starts = set(lines)
    for start, end in pairwise(lines):
        if end - start > cap // 2:
            starts |= {match.end() for match in _SENTENCE.finditer(notes, start, end)}
    return sorted(starts - {0, len(notes)})
