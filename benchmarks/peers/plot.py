"""Draws the rows that have peers. It runs in their environment, which keeps matplotlib out of Formation's.

python -m benchmarks.peers.plot FIGURES_AS_JSON FILE
"""

import json
import sys

from matplotlib import pyplot, ticker


def draw(rows: dict[str, dict[str, dict[str, float]]], file: str) -> None:
    rows = {title: row for title, row in rows.items() if "DBOS" in row}
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"})
    figure, grid = pyplot.subplots(
        len(rows), figsize=(8, 2.1 * len(rows) + 0.5), sharex=True, squeeze=False, layout="constrained"
    )
    for [axes], (title, row) in zip(grid, rows.items(), strict=True):
        for who in sorted(row, key=lambda who: -row[who]["p50 ms"]):
            span = row[who]["p50 ms"], row[who]["p99 ms"]
            colour = "#1f5fbf" if who.startswith("Formation") else "#777777"
            axes.plot(span, [who, who], color=colour, marker="|")
            axes.plot(span[:1], [who], color=colour, marker="o")
            label = " / ".join(f"{figure:,.{1 if figure < 10 else 0}f}" for figure in span)
            axes.annotate(label, (span[1], who), (6, 0), textcoords="offset points", va="center", size=9)
        axes.set_title(title, loc="left", size=11, weight="bold")
        axes.set_xscale("log")
        axes.margins(x=0.18, y=0.12)
        axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
        axes.grid(axis="x", color="#e5e5e5")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Milliseconds from the provider's write to the reader's read: p50 (dot) to p99", size=10)
    figure.savefig(file, bbox_inches="tight", metadata={"Date": None})


if __name__ == "__main__":
    draw(json.loads(sys.argv[1]), sys.argv[2])
