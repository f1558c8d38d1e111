"""A table that someone sent, as the model reads it."""

from collections.abc import Sequence


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    """Each row stays on one line, and each cell in its column."""
    if not any(rows):
        return ""
    header, *others = rows
    width = max(map(len, rows))
    return "\n".join(map(_line, [[*header, *[""] * (width - len(header))], ["---"] * width, *others]))


def _line(cells: Sequence[str]) -> str:
    written = ("<br>".join(cell.strip().replace("|", "\\|").splitlines()) for cell in cells)
    return f"| {' | '.join(written)} |"
