"""A PDF's pages and text, as Chrome's viewer finds them."""

from contextlib import closing
from dataclasses import replace
from io import BytesIO

import pypdfium2
from pypdfium2 import raw

from apps.conversations.reading.prepared import PDF, Prepared, Unreadable, document
from formation.limits import PDF_PAGES

DAMAGED = "The PDF is damaged or incomplete. Save it again, or print it to a new PDF."
_LOCKED = "The PDF is locked with a password. Send a copy without one."
_NO_TEXT = "(This page has no text. It may be blank, or a scan.)"


def read(data: bytes) -> Prepared:
    start = data.index(b"%PDF-")
    try:
        pdf = pypdfium2.PdfDocument(data[start:])
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable(_LOCKED if is_locked else DAMAGED) from None
    if (pages := len(pdf)) > PDF_PAGES:
        raise Unreadable(f"The PDF has over {PDF_PAGES:,} pages. Send a part of it.")
    # Providers refuse what viewers forgive: bytes around it, a broken index, or encryption with no password.
    is_regular = (
        not start
        and b"%%EOF" in data[-1024:]
        and raw.FPDF_DocumentHasValidCrossReferenceTable(pdf)
        and raw.FPDF_GetSecurityHandlerRevision(pdf) == -1
    )
    shown = None if is_regular else _rewritten(pdf)
    pdf.init_forms()
    texts = [_text_of(pdf, index) for index in range(pages)]
    lines = (
        [f"[Page {number}]\n{text or _NO_TEXT}" for number, text in enumerate(texts, 1)] if any(texts) else []
    )
    return replace(document(PDF, lines), pages=pages, shown=shown, shown_type=PDF if shown else "")


def _rewritten(pdf: pypdfium2.PdfDocument) -> bytes:
    pdf.save(output := BytesIO(), flags=raw.FPDF_REMOVE_SECURITY)
    return output.getvalue()


def _text_of(pdf: pypdfium2.PdfDocument, index: int) -> str:
    if pdf.formenv:
        # What was typed into a form then counts as the page's text.
        with closing(pdf[index]) as page:
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(pdf[index]) as page:
        text = page.get_textpage().get_text_range()
    # PDFium has marks of its own for a hyphen that ends a line.
    return text.replace("\r\n", "\n").replace("\ufffe", "-").replace("\x02", "-").strip()
