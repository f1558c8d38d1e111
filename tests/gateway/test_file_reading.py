"""What each kind of file comes to."""

import re
import signal
import subprocess
import sys
import zipfile
from datetime import datetime, timedelta
from io import BytesIO

import docx
import openpyxl
import pptx
import pytest
import xlsxwriter
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import ExifTags, Image, PngImagePlugin
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from apps.conversations.file_types import prepare
from apps.conversations.reading import image, office, process, workbook
from apps.conversations.reading import pdf as pdf_reader
from apps.conversations.reading.prepared import Unreadable
from apps.conversations.reading.text import read_text
from formation.errors import Refusal
from formation.limits import PDF_PAGES
from formation_client.ag_ui_files import files_in
from tests.devstack.running import ROOT
from tests.support.files import GIF, JPEG, PDF, WEBP, ZIP, noise, pdf, png, saved
from tests.support.waiting import PATIENCE


@pytest.mark.parametrize(
    ("text", "codec", "charset"),
    [
        ("5 € “net”", "cp1252", "ISO-8859-1"),
        ("髙橋 ①", "cp932", "windows-31j"),
        ("朱镕基", "gbk", "gb2312"),
        ("똠방각하", "cp949", "ks_c_5601-1987"),
        ("Привет", "koi8-r", "koi8-r"),
        ("日本語", "iso2022_jp", "iso-2022-jp"),
        ("No mark", "utf-16-be", "utf-16be"),
        # These three are also valid UTF-8.
        ("id,状态", "gbk", "gbk"),
        ("ﾃｽ", "cp932", "shift_jis"),
        ("JOSÉ’S", "cp1252", "windows-1252"),
        ("Crème", "utf-8", "iso-8859-1"),
        ("Crème", "utf-8", "us-ascii"),
        ("Crème", "utf-8", "binary"),
        ("Crème", "utf-8-sig", "shift_jis"),
        ("Crème", "utf-16", "utf-8"),
        ("Crème", "utf-32", ""),
    ],
)
def test_text_is_read_exactly(text, codec, charset):
    data = text.encode(codec)
    prepared = read_text(data, charset)
    assert ((prepared.text or data).decode("utf-8-sig"), prepared.characters) == (text, len(text))


@pytest.mark.parametrize(
    "charset", ["", "utf-8", "us-ascii", "shift_jis", "nonsense", "unicode_escape", "a\0\r\n"]
)
def test_bytes_that_are_not_of_their_charset_are_refused(charset):
    with pytest.raises(Unreadable, match="Save it as UTF-8"):
        read_text(b"plain\n" * 20_000 + b"caf\xe9", charset)


@pytest.mark.parametrize("text", ["name,town", "नाम शहर", "имя,город", "Crème brûlée"])
@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
async def test_utf_16_with_neither_mark_nor_charset_is_refused(text, codec):
    with pytest.raises(Refusal, match=r"(?i)save it as UTF-8"):
        await prepare(text.encode(codec))


def shown(data):
    return Image.open(BytesIO(image.read(data).shown))


def test_a_photo_is_turned_upright_scaled_down_and_stripped():
    photo, exif = Image.new("RGB", (4032, 3024), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 2016, 3024))
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "Ada"
    upright = shown(saved(photo, "JPEG", exif=exif, comment="Home"))
    assert (upright.size, dict(upright.getexif()), "comment" in upright.info) == ((1500, 2000), {}, False)
    assert upright.getpixel((750, 100))[0] > 240 and upright.getpixel((750, 1900))[2] > 240


def test_an_image_changes_only_if_it_must():
    assert [image.read(data).shown for data in (png(), JPEG, GIF, WEBP)] == [None] * 4
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Author", "Ada")
    clear = shown(saved(Image.new("RGBA", (4, 4), (9, 9, 9, 0)), "PNG", pnginfo=notes))
    assert (clear.info, clear.getpixel((0, 0))[3]) == ({}, 0)
    assert shown(saved(Image.new("I;16", (4, 4), 2**15), "PNG", pnginfo=notes)).getpixel((0, 0)) == (128,) * 3
    assert shown(saved(Image.new("P", (90, 9000)), "PNG")).size == (80, 8000)
    assert shown(saved(noise(4, 4), "GIF", save_all=True, append_images=[noise(4, 4, 1)])).format == "PNG"
    assert len(image.read(saved(noise(1200, 1200), "PNG", compress_level=0)).shown) < 3_750_000


@pytest.mark.parametrize("data", [b"HTTP/1.1 200 OK\r\n\r\n" + PDF, PDF[: PDF.index(b"startxref")]])
async def test_a_pdf_that_a_viewer_forgives_is_a_pdf_and_providers_get_a_regular_one(data):
    prepared = await prepare(data)
    assert (prepared.media_type, prepared.text) == ("application/pdf", b"[Page 1]\nInvoice 7")
    again = pdf_reader.read(prepared.shown)
    assert (again.text, again.shown) == (prepared.text, None)


async def test_text_that_only_looks_like_another_kind_is_text():
    for data in (b"BMI,weight\n22,70", b"A PDF starts with %PDF-1.7"):
        assert (await prepare(data)).media_type == "text/plain"


def written(document):
    document.save(file := BytesIO())
    return file.getvalue()


def test_a_word_documents_text_has_its_tables_and_tracked_changes():
    document = docx.Document()
    change = "<w:del><w:r><w:delText>May</w:delText></w:r></w:del><w:ins><w:r><w:t>June</w:t></w:r></w:ins>"
    document.add_paragraph("Due in ")._p.extend(parse_xml(f"<w:p {nsdecls('w')}>{change}</w:p>"))
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text, table.cell(0, 2).text = "Item", "Price"
    table.cell(1, 0).text, table.cell(1, 2).text = "Tea, green", "4"
    document.sections[0].footer.paragraphs[0].text = "Draft"
    assert office.read(written(document)).text.decode() == (
        'Due in June\n[Table]\nItem,,Price\n"Tea, green",,4\n[End of table]\n[Footer]\nDraft'
    )


def test_a_workbooks_cells_mean_what_they_show(monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Crème, brûlée", 0.075, 501, 4.5, datetime(2026, 2, 1), timedelta(hours=26), "=C1*2"])
    for cell, style in {"B1": "0%", "C1": "00000", "D1": "0.00 [$€-407]"}.items():
        book.active[cell].number_format = style
    book.create_sheet("Old").sheet_state = "hidden"
    book["Old"]["C9"] = True
    assert office.read(written(book)).text.decode() == (
        '[Sheet "Sheet"]\n"Crème, brûlée",7.5%,00501,4.5 €,2026-02-01,26:00:00,=C1*2\n[Sheet "Old", hidden]\nTRUE'
    )
    monkeypatch.setattr(workbook, "WORKBOOK_CELLS", 5)
    with pytest.raises(Unreadable, match="over 5 cells"):
        office.read(written(book))


def test_a_formula_gives_its_result_unless_it_was_never_computed():
    with xlsxwriter.Workbook(file := BytesIO()) as book:
        sheet = book.add_worksheet("S")
        sheet.write_formula("A1", "=2+3", value=5)
        sheet.write_formula("B1", "=A1*2")
    assert office.read(file.getvalue()).text == b'[Sheet "S"]\n5,=A1*2'


async def test_a_presentations_text_has_its_tables_charts_and_notes():
    deck, place, figures = pptx.Presentation(), (0, 0, 99, 99), CategoryChartData()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.shapes.add_group_shape().shapes.add_textbox(*place).text = "Sales"
    slide.shapes.add_table(1, 2, *place).table.cell(0, 1).text = "North"
    figures.categories = ["Q1"]
    figures.add_series("Tea", [3])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, *place, figures)
    slide.notes_slide.notes_text_frame.text = "Smile"
    assert (await prepare(written(deck))).text.decode() == (
        "[Slide 1]\nSales\n[Table]\n,North\n[End of table]\n[Chart]\n"
        "[Table]\n,Q1\nTea,3\n[End of table]\n[Notes]\nSmile"
    )


def rewritten(document, pattern, replacement):
    with zipfile.ZipFile(BytesIO(written(document))) as old, zipfile.ZipFile(file := BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(pattern, replacement, old.read(name)))
    return file.getvalue()


def test_strict_open_xml_and_a_text_box_with_an_equation_are_read():
    document, book, deck = docx.Document(), openpyxl.Workbook(), pptx.Presentation()
    document.add_paragraph("Tea")
    book.active["A1"] = "Tea"
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text = "Tea"
    usual = rb"schemas.openxmlformats.org/(officeDocument|\w+ml)/2006/"
    files = [rewritten(each, usual, rb"purl.oclc.org/ooxml/\1/") for each in (document, book, deck)]
    wrapped = (
        rb'<AlternateContent xmlns="mc"><Choice>\g<0></Choice><Fallback>\g<0></Fallback></AlternateContent>'
    )
    files.append(rewritten(deck, rb"<p:sp>.*</p:sp>", wrapped))
    assert [office.read(data).text.count(b"Tea") for data in files] == [1] * 4


def swelling():
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "")
        archive.infolist()[0].file_size = 2**30
    return file.getvalue()


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<33><33>]"
# Its header says 20,000 by 20,000.
VAST_GIF = GIF[:6] + b"\x20\x4e" * 2 + GIF[10:]
REFUSED = {
    "empty": b"",
    "locked with a password": pdf("Secret", trailer=LOCK),
    "1,000 pages": pdf(*[""] * (PDF_PAGES + 1)),
    "PDF is damaged": PDF[:40],
    "image is damaged": JPEG[:-40],
    "100 megapixels": VAST_GIF,
    "unpacks to over": swelling(),
    "an archive": ZIP,
    "HEIC image.*JPEG": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99),
    "MP3 audio.*transcript": b"ID3\x04" + bytes(99),
    "MP4 video.*screenshots": b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom" + bytes(99),
    "password, or an old format": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600),
}


@pytest.mark.parametrize("words", REFUSED)
async def test_a_refusal_names_its_cause(words):
    with pytest.raises(Refusal, match=words):
        await prepare(REFUSED[words])


async def test_a_file_that_takes_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(process, "READING_SECONDS", 0)
    with pytest.raises(Refusal, match="too much time"):
        await prepare(PDF)


def test_on_macos_a_reader_watches_its_own_memory():
    script = (
        "import sys; from apps.conversations.reading import __main__ as reader; "
        "sys.platform, reader.READING_MEMORY_BYTES = 'darwin', 1; "
        "reader.resource.setrlimit = lambda *_: None; reader.main('office')"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, cwd=ROOT) as child:
        assert child.wait(PATIENCE) == -signal.SIGKILL


def test_an_inline_file_from_ag_ui_keeps_its_charset():
    declared = "text/csv;charset=koi8-r"
    parts = [
        {"source": {"type": "data", "value": "6Q==", "mimeType": declared}},
        {"source": {"type": "url", "value": f"data:{declared};base64,6Q=="}},
        {"type": "binary", "mimeType": "text/csv", "data": f"data:{declared};base64,6Q=="},
    ]
    assert {(file.data, file.media_type) for file in files_in(parts)} == {(b"\xe9", declared)}
