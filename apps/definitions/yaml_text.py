"""A document in YAML. It holds what JSON can, so `no` and `012` are text, and there are no tags or aliases."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from apps.definitions.errors import Path, invalid
from formation.json_body import MAX_DEPTH

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,300})(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
_WORDS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None}.items()
    for spelling in (word, word.title(), word.upper())
}
# What a block cannot hold: YAML would refuse it, or take it for a line's end.
_NEEDS_ESCAPE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
_PROSE = ("instructions", "hand_over_when")
_QUOTE_IT = "Put text that starts with a mark, or holds “: ”, in quotes or in a block under “|”."


def read_yaml(text: str) -> tuple[Any, dict[Path, int]]:
    """The value, and the line on which each of its paths starts."""
    lines: dict[Path, int] = {}
    try:
        events: Iterator[Any] = (
            event
            for event in yaml.parse(text, yaml.BaseLoader)
            if isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent)
        )
        first = next(events, None)
        value = first and _value(first, events, (), lines)
        for more in events:
            if getattr(more, "value", None) != "":
                raise invalid((), "A second document starts here. Give each agent a file.", _line(more))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        began = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        message = f"This is not valid YAML{began}: {error.problem}. Indent with spaces. {_QUOTE_IT}"
        raise invalid((), message, line) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise invalid((), f"Remove the control character U+{error.character:04X}.", line) from None
    except (ValueError, OverflowError):
        raise invalid((), "A \\U escape names no character. Write the character itself.") from None
    return value, lines


def _line(event: Any) -> int:
    return event.start_mark.line + 1


def _value(event: Any, events: Iterator[Any], path: Path, lines: dict[Path, int]) -> Any:
    lines.setdefault(path, _line(event))
    _refuse_extras(event, path)
    if len(path) > MAX_DEPTH:
        raise invalid(path[:3], f"This is nested more than {MAX_DEPTH} levels deep.", _line(event))
    if isinstance(event, yaml.ScalarEvent):
        if event.style:
            return event.value
        # As null, a list whose last entry was deleted would offer every tool.
        if not event.value and path:
            raise invalid(path, 'This has no value. Write one, or [], "" or null.', lines[path])
        return _plain(event.value)
    members = iter(lambda: None if isinstance(each := next(events), yaml.CollectionEndEvent) else each, None)
    if isinstance(event, yaml.SequenceStartEvent):
        return [_value(item, events, (*path, index), lines) for index, item in enumerate(members)]
    mapping = {}
    for key in members:
        _refuse_extras(key, path)
        if not isinstance(key, yaml.ScalarEvent):
            raise invalid(path, f"A field’s name must be text. {_QUOTE_IT}", _line(key))
        at = (*path, key.value)
        if key.value in mapping:
            raise invalid(at, f"This is given on line {lines[at]} too. Keep one.", _line(key))
        lines[at] = _line(key)
        mapping[key.value] = _value(next(events), events, at, lines)
    return mapping


def _refuse_extras(event: Any, path: Path) -> None:
    if event.anchor or event.tag:
        message = "Anchors, aliases and tags are not read. Write the value out, in quotes if it starts with &, * or !."
        raise invalid(path, message, _line(event))


def _plain(text: str) -> Any:
    return json.loads(text) if _NUMBER.fullmatch(text) else _WORDS.get(text, text)


def to_yaml(document: dict[str, Any]) -> str:
    prose = {name: _Prose(document[name]) for name in _PROSE if document.get(name)}
    return yaml.dump(document | prose, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)


class _Prose(str):
    pass


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None
        if re.search(f"[{_NEEDS_ESCAPE}]", text) or not isinstance(_plain(text), str):
            style = '"'
        if not re.search(f"[{_NEEDS_ESCAPE}]", text) and (isinstance(text, _Prose) or "\n" in text):
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)

    def analyze_scalar(self, scalar: str) -> Any:
        """PyYAML would give up the block for one tab, or one space at a line's end."""
        analysis = super().analyze_scalar(scalar)
        analysis.allow_block = bool(scalar)
        return analysis

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        """A line of the file for each line of the text, so that this too reads well in a diff."""
        self.write_indicator('"', True)
        for number, line in enumerate(re.findall(r"[^\n]*\n|[^\n]+", text)):
            escaped = json.dumps(line, ensure_ascii=False)[1:-1]
            escaped = re.sub(f"[{_NEEDS_ESCAPE}]", lambda found: f"\\u{ord(found[0]):04x}", escaped)
            if number and split:
                self.write_indicator("\\", False)
                self.write_indent()
                escaped = re.sub("^ ", r"\\ ", escaped)
            self.write_indicator(escaped, False)
        self.write_indicator('"', False)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(_Prose, _Dumper.represent_text)
