"""A presentation's text, tables, charts' figures and notes."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

from pptx.package import Package
from pptx.shapes.group import GroupShape

from apps.conversations.reading.office import table


def lines_of(data: bytes) -> Iterator[str]:
    # `pptx.Presentation` refuses a slide show and a template.
    package: Any = Package.open(BytesIO(data))
    for number, slide in enumerate(package.main_document_part.presentation.slides, 1):
        # PowerPoint wraps a text box that holds an equation, and python-pptx then passes over all its words.
        for shape in slide.element.findall(".//{*}AlternateContent/{*}Choice/{*}sp"):
            shape.getparent().getparent().addprevious(shape)
        yield f"[Slide {number}]"
        yield from (line.replace("\v", "\n") for line in _shapes(slide.shapes))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            yield from ("[Notes]", notes.text.replace("\v", "\n"))


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield from table((cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield "[Chart]"
            yield from _figures(shape.chart)
        elif shape.has_text_frame and shape.text_frame.text.strip():
            yield shape.text_frame.text


def _figures(chart: Any) -> Iterator[str]:
    try:
        for plot in chart.plots:
            rows = [
                [each.name, *("" if n is None else f"{n:.15g}" for n in each.values)] for each in plot.series
            ]
            yield from table([["", *plot.categories], *rows])
    except (ValueError, NotImplementedError):
        yield "(Its figures cannot be read.)"
