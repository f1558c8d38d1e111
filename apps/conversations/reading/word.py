"""A Word document's text, with its tracked changes accepted.

python-docx's own `text` skips insertions, text boxes and form fields, so this walks the elements that it parses.
"""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from docx.opc.package import OpcPackage
from docx.oxml import parse_xml

from apps.conversations.reading.office import table

_OTHER_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")
# A fallback repeats a text box for older programs, and `rt` is a reading aid above a word.
_SKIPPED = ("del", "moveFrom", "Fallback", "pPr", "rt")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def lines_of(data: bytes) -> Iterator[str]:
    main = OpcPackage.open(BytesIO(data)).main_document_part
    yield from _blocks(parse_xml(main.blob))
    for name in _OTHER_PARTS:
        parts = [each.target_part for each in main.rels.values() if each.reltype.endswith(f"/{name}")]
        if lines := [line for part in parts for line in _blocks(parse_xml(part.blob))]:
            yield f"[{name.capitalize()}]"
            yield from lines


def _blocks(parent: Any) -> Iterator[str]:
    for block in _nearest(parent, "p", "tbl"):
        if _name(block) == "tbl":
            yield from table(map(_cells, _nearest(block, "tr")))
            continue
        if (text := "".join(map(_text, _nearest(block, "t", "txbxContent", *_CHARACTERS)))).strip():
            yield f"- {text}" if block.find("{*}pPr/{*}numPr") is not None else text


def _cells(row: Any) -> Iterator[str]:
    yield from [""] * _number(row, "{*}trPr/{*}gridBefore", 0)
    for cell in _nearest(row, "tc"):
        yield "\n".join(_blocks(cell))
        yield from [""] * (_number(cell, "{*}tcPr/{*}gridSpan", 1) - 1)


def _number(element: Any, path: str, default: int) -> int:
    found = element.find(path)
    return default if found is None else int(found.values()[0])


def _text(element: Any) -> str:
    if _name(element) == "txbxContent":
        return "\n".join(["", *_blocks(element), ""])
    return _CHARACTERS.get(_name(element)) or element.text or ""


def _nearest(parent: Any, *names: str) -> Iterator[Any]:
    for child in parent.iterchildren("{*}*"):
        if _name(child) in names:
            yield child
        elif _name(child) not in _SKIPPED:
            yield from _nearest(child, *names)


def _name(element: Any) -> str:
    return element.tag.rpartition("}")[2]
