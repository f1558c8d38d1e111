"""A rich message's blocks, as Markdown. A kind that is new is read by the fields that the others have."""

from collections.abc import Iterator
from typing import Any

from apps.connectors.chat.tables import as_markdown

_SHOWN = ("summary", "text", "blocks", "buttons", "caption", "credit")
_MOST_COLUMNS = 64
_MARKS = {"code": "`", "strikethrough": "~~"}


def markdown_of(block: Any) -> str:
    match block:
        case list():
            return "\n\n".join(filter(None, map(markdown_of, block)))
        case {"type": "heading", "size": int(size)}:
            return f"{'#' * min(size, 6)} {inline(block)}"
        case {"type": "pre"}:
            return f"```{block.get('language') or ''}\n{inline(block)}\n```"
        case {"type": "mathematical_expression", "expression": str(expression)}:
            return f"$${expression}$$"
        case {"type": "list", "items": list(items)}:
            return "\n".join(_item(item) for item in items if isinstance(item, dict))
        case {"type": "table", "cells": list(rows)}:
            return f"{inline(block.get('caption'))}\n{as_markdown(_grid(rows))}".strip()
        case {"type": "blockquote" | "expandable_blockquote" | "pullquote"}:
            return "\n".join(f"> {line}" for line in _contents(block).splitlines())
        case dict():
            return _contents(block)
    return inline(block)


def inline(text: Any) -> str:
    match text:
        case str():
            return text
        case list():
            return "".join(map(inline, text))
        case {"type": "mathematical_expression", "expression": str(expression)}:
            return f"${expression}$"
        case {"url": str(url)} if (label := inline(text.get("text"))) != url:
            return f"[{label}]({url})"
        case {"type": str(kind)} if kind in _MARKS:
            return f"{_MARKS[kind]}{inline(text.get('text'))}{_MARKS[kind]}"
        case dict():
            return inline(text.get("text") or text.get("alternative_text") or text.get("button"))
    return ""


def parts_of(node: Any) -> Iterator[dict[str, Any]]:
    """Each block and each marked piece of text, however deep."""
    if isinstance(node, dict) and isinstance(node.get("type"), str):
        yield node
    if isinstance(node, dict | list):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from parts_of(inner)


def _contents(block: dict[str, Any]) -> str:
    readers = {"blocks": markdown_of, "caption": markdown_of}
    return "\n\n".join(filter(None, (readers.get(name, inline)(block.get(name)) for name in _SHOWN)))


def _item(item: dict[str, Any]) -> str:
    box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
    return f"{item.get('label') or '-'} {box}" + _contents(item).replace("\n\n", "\n").replace("\n", "\n  ")


def _grid(rows: list[Any]) -> list[list[str]]:
    """A merged cell leaves the other places that it covers empty."""
    grid: list[list[str]] = []
    covered_until: dict[int, int] = {}
    for number, row in enumerate(rows):
        line: list[str] = []
        grid.append(line)
        for cell in row if isinstance(row, list) else ():
            while covered_until.get(len(line), 0) > number:
                line.append("")
            for text in [inline(cell), *[""] * (min(_span(cell, "colspan"), _MOST_COLUMNS) - 1)]:
                covered_until[len(line)] = number + _span(cell, "rowspan")
                line.append(text)
    return grid


def _span(cell: Any, direction: str) -> int:
    return span if isinstance(cell, dict) and isinstance(span := cell.get(direction), int) else 1
