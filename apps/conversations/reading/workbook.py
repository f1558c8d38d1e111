"""A workbook's sheets, each as CSV."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from apps.conversations.reading.office import as_csv
from apps.conversations.reading.prepared import Unreadable
from formation.limits import WORKBOOK_CELLS

Rows = dict[int, dict[int, str]]

_VALUE = re.compile(rb"</(?:\w+:)?(?:v|is)>")
# A program that cannot compute formulas may store 0 for each, and ask Excel to compute them.
_UNCOMPUTED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_LITERALS = re.compile(r'"[^"]*"|[\\_*].')
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$€£¥₹₩])")


def lines_of(data: bytes) -> Iterator[str]:
    archive = ZipFile(BytesIO(data))
    parts = [name for name in archive.namelist() if name.endswith(".xml")]
    # Counting takes a hundredth of the time that reading does.
    if (
        sum(len(_VALUE.findall(archive.read(name))) for name in parts if "worksheets" in name)
        > WORKBOOK_CELLS
    ):
        raise Unreadable(f"The workbook has over {WORKBOOK_CELLS:,} cells. Send a part of it.")
    uncomputed = any(_UNCOMPUTED.search(archive.read(name)) for name in parts if "workbook" in name)
    # One reading gives either a formula or its last result, which may be missing.
    written, computed = (
        load_workbook(BytesIO(data), read_only=True, data_only=data_only, keep_links=False)
        for data_only in (False, True)
    )
    for sheet, results in zip(written.worksheets, computed.worksheets, strict=True):
        rows: Rows = {}
        has_formulas = False
        for cell in _filled(sheet):
            rows.setdefault(cell.row, {})[cell.column] = _shown(cell)
            has_formulas |= cell.data_type == "f"
        for cell in _filled(results) if has_formulas else ():
            if cell.value or not uncomputed:
                rows[cell.row][cell.column] = _shown(cell)
        hidden = "" if sheet.sheet_state == "visible" else ", hidden"
        yield f"[Sheet {json.dumps(sheet.title, ensure_ascii=False)}{hidden}]"
        yield from _lines(rows)


def _filled(sheet: Any) -> Iterator[Any]:
    # Many programs declare a wrong size.
    sheet.reset_dimensions()
    # A formula whose result is the empty text has no value, and this type.
    return (
        cell for row in sheet.iter_rows() for cell in row if cell.value is not None or cell.data_type == "str"
    )


def _lines(rows: Rows) -> Iterator[str]:
    """Columns that are empty throughout go, and a run of empty rows becomes one line."""
    columns = sorted({column for row in rows.values() for column, text in row.items() if text})
    last = None
    for number, row in rows.items():
        if any(row.values()):
            if last and number > last + 1:
                yield ""
            yield as_csv(row.get(column, "") for column in columns)
            last = number


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format)
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case _ if cell.data_type == "f":
            return value if isinstance(value, str) else getattr(value, "text", "")
    return unescape(str(value))


def _number(value: float, style: str) -> str:
    """Unrounded, with only those parts of its format that change what it means."""
    if "%" in _LITERALS.sub("", style):
        return f"{value * 100:.15g}%"
    digits = str(value) if isinstance(value, int) else f"{value:.15g}"
    if set(style) == {"0"}:
        return digits.zfill(len(style))
    currency = _CURRENCY.search(style)
    return f"{digits} {currency[1] or currency[2]}" if currency else digits
