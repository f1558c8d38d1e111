"""Which kind of Office file an archive is, and what their readers share."""

import csv
import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from io import BytesIO, StringIO
from zipfile import ZipFile

from apps.conversations.reading.prepared import ARCHIVE, Prepared, Unreadable, document
from formation.limits import UNZIPPED_BYTES

DAMAGED = "The file is damaged or incomplete. Save it again, or send it as a PDF."

_LXML_NO_MEMORY = 2
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_FAMILY = "application/vnd.openxmlformats-officedocument"
# By the folder that holds its parts.
_KINDS = {
    "word": ("word", f"{_FAMILY}.wordprocessingml.document"),
    "xl": ("workbook", f"{_FAMILY}.spreadsheetml.sheet"),
    "ppt": ("slides", f"{_FAMILY}.presentationml.presentation"),
}


def read(data: bytes) -> Prepared:
    archive = ZipFile(BytesIO(data))
    folders = sorted(
        {name.replace("\\", "/").partition("/")[0] for name in archive.namelist()} & _KINDS.keys()
    )
    if not folders:
        raise Unreadable(ARCHIVE)
    # `zipfile` unpacks no more of a member than it declares.
    if sum(member.file_size for member in archive.infolist()) > UNZIPPED_BYTES:
        raise Unreadable(f"It unpacks to over {UNZIPPED_BYTES // 2**20} MiB. Send a part of it.")
    if "xl/workbook.bin" in archive.namelist():
        raise Unreadable("A binary workbook (XLSB) cannot be used. Save it as XLSX.")
    if "_rels/.rels" in archive.namelist() and _STRICT.search(archive.read("_rels/.rels")):
        data = _with_usual_namespaces(archive)
    module, media_type = _KINDS[folders[0]]
    try:
        return document(media_type, import_module(f"apps.conversations.reading.{module}").lines_of(data))
    except SyntaxError as error:
        if getattr(error, "code", None) == _LXML_NO_MEMORY:
            raise MemoryError from None
        raise


def _with_usual_namespaces(archive: ZipFile) -> bytes:
    """Office can save as "Strict Open XML", which has others. The libraries find nothing in it."""
    with ZipFile(output := BytesIO(), "w") as usual:
        for name in archive.namelist():
            usual.writestr(
                name, _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", archive.read(name))
            )
    return output.getvalue()


def table(rows: Iterable[Iterable[str]]) -> Iterator[str]:
    """As CSV, which keeps a cell's commas and line breaks apart from the table's."""
    yield "[Table]"
    yield from map(as_csv, rows)
    yield "[End of table]"


def as_csv(cells: Iterable[str]) -> str:
    csv.writer(line := StringIO()).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
