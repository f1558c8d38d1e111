"""A change as lines that a person can read, in a terminal or on a page."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from apps.definitions.changes import Change

_CONTEXT_LINES = 2
# Comparing takes time by the square of this.
_MOST_WORDS = 2000


@dataclass(frozen=True)
class Line:
    sign: str
    """`-`, `+`, or a space for one that stays."""
    pieces: list[tuple[str, bool]]
    """Its text, and whether each piece is what differs from the line opposite."""

    def __str__(self) -> str:
        return f"{self.sign} {''.join(text for text, _ in self.pieces)}"


def lines_of(change: Change) -> list[Line]:
    if change.is_secret:
        return [_whole("+", "A new secret") if change.after else _whole("-", "The stored secret")]
    if not change.field:
        sign, settings = ("+", change.after) if change.action == "added" else ("-", change.before)
        return [_whole(sign, text) for name, value in settings.items() for text in _entry(name, value)]
    old, new = _texts(change.before), _texts(change.after)
    lines = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        if group[0][1]:
            lines.append(_whole(" ", "…"))
        for kind, old_start, old_end, new_start, new_end in group:
            gone, come = old[old_start:old_end], new[new_start:new_end]
            lines += [_whole(" ", text) for text in gone] if kind == "equal" else _replaced(gone, come)
    return lines


def _whole(sign: str, text: str) -> Line:
    return Line(sign, [(text, False)])


def _entry(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, str) and "\n" in value:
        yield f"{name}:"
        yield from (f"  {text}" for text in _texts(value))
    elif value not in (None, "", []) or name == "allowed_tools":
        yield f"{name}: {_texts(value)[0] if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"


def _texts(value: Any) -> list[str]:
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False, indent=2 if isinstance(value, dict) else None).split(
            "\n"
        )
    # A control character would be invisible on a page, and would be obeyed by a terminal.
    visible = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], value)
    return visible.split("\n") if value else []


def _replaced(gone: list[str], come: list[str]) -> list[Line]:
    """A prompt's paragraph is one long line, in which the changed words must be found."""
    old, new = (re.findall(r"\w+|\W", "\n".join(texts)) for texts in (gone, come))
    if not old or not new or len(old) + len(new) > 2 * _MOST_WORDS:
        return [*(_whole("-", text) for text in gone), *(_whole("+", text) for text in come)]
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
    sides = [Line("-", [])], [Line("+", [])]
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for lines, words in zip(sides, (old[old_start:old_end], new[new_start:new_end]), strict=True):
            for number, text in enumerate("".join(words).split("\n")):
                if number:
                    lines.append(Line(lines[0].sign, []))
                if text:
                    lines[-1].pieces.append((text, kind != "equal"))
    return [*sides[0], *sides[1]]
