"""Tool calls that have no marker of their own: JSON, or Python, that names an offered tool."""

import json
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from apps.runtime.replies import spellings, syntax
from apps.runtime.replies.incoming import IncomingText, Scan, StreamPattern

_BARE_CALL = StreamPattern(syntax.BARE_CALL)
_DATA_FENCE = StreamPattern(
    rf"(?:`{{3,16}}|~{{3,16}}) {{0,8}}(?:(?P<language>(?i:{'|'.join(syntax.DATA_LANGUAGES)}))\s|\r?\n)"
)
_OPENING_TAG = StreamPattern(spellings.OPENER)
_NO_FENCE = re.compile(r"[^\s`~]")
# A bracket, a quote, or what JSON cannot have. The letters are those of its numbers and constants.
_JSON_LANDMARK = re.compile(r"[^\s\d,:.+\-EINaefilnrstuy]")
_END_OF_STRING = re.compile(r'["\\\n]')


class Json(NamedTuple):
    end: int
    value: dict[str, Any] | list[Any] | None = None
    """None if the text stopped being JSON at `end`."""


def read_json(text: IncomingText, start: int) -> Scan[Json]:
    """From an opening bracket, wait for the one that closes it."""
    depth, at = 1, start
    while depth:
        at, character = yield from text.find(_JSON_LANDMARK, at + 1)
        if character == '"':
            at, character = yield from text.find(_END_OF_STRING, at + 1)
            while character == "\\":
                at, character = yield from text.find(_END_OF_STRING, at + 2)
        if character in ("{", "["):
            depth += 1
        elif character in ("}", "]"):
            depth -= 1
        elif character != '"':
            return Json(at)
    try:
        return Json(at + 1, json.loads(text.slice(start, at + 1)))
    except (ValueError, RecursionError):
        return Json(at + 1)


def holds_call(value: Any, tool_names: Collection[str]) -> bool:
    if isinstance(value, dict):
        value = value.get("tool_calls", [value])
    return isinstance(value, list) and any(_is_call(item, tool_names) for item in value)


def _is_call(value: Any, tool_names: Collection[str]) -> bool:
    match value:
        case {"function": {"name": str(name)}}:
            return name in tool_names
        case {"name": str(name)} | {"tool": str(name)}:
            return name in tool_names and not value.keys().isdisjoint(syntax.ARGUMENT_KEYS)
    return False


def names_a_tool(text: str, tool_names: Collection[str]) -> bool:
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text) for name in tool_names)


def may_be_half_a_call(text: IncomingText, start: int, found: Json) -> bool:
    """Whether the text ends inside this JSON, after a key or a name that a call would have."""
    if found.value is not None or found.end < text.length:
        return False
    written = text.slice(start, found.end)
    return any(f'"{word}"' in written for word in (*syntax.ARGUMENT_KEYS, *text.tool_names))


def opens_with_call(text: IncomingText, start: int, *, cut_short: bool) -> Scan[bool]:
    """Whether a reply opens with a call in JSON, or is nothing but a call, bare or fenced as data."""
    if fence := (yield from text.match(_DATA_FENCE, start)):
        start += len(fence[0])
    start, character = yield from text.skip_space(start)
    if character in ("{", "["):
        found = yield from read_json(text, start)
        if not holds_call(found.value, text.tool_names):
            return cut_short and may_be_half_a_call(text, start, found)
        return not fence or (yield from _nothing_follows(text, found.end))
    if fence and not fence["language"]:
        return False
    if not (call := (yield from text.match(_BARE_CALL, start))):
        return False
    if call[0].endswith(")"):
        return (yield from _nothing_follows(text, start + len(call[0])))
    written = (yield from text.until_end()).rstrip()
    return cut_short or (written.rstrip("`~").rstrip() if fence else written).endswith(")")


def _nothing_follows(text: IncomingText, start: int) -> Scan[bool]:
    """Words after a call make it an example. A closing fence or reasoning does not."""
    at, character = yield from text.find(_NO_FENCE, start)
    return not character or bool((yield from text.match(_OPENING_TAG, at)))
