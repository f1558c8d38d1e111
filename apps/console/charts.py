"""Bar charts, laid out here and drawn as SVG by a template."""

from collections.abc import Callable
from dataclasses import dataclass

from apps.console.statistics import Statistics
from formation.admin.display import duration


@dataclass(frozen=True)
class Bar:
    """In per cent of the plot."""

    x: float
    width: float
    height: float
    label: str

    @property
    def y(self) -> float:
        return 100 - self.height


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    headline: str
    note: str
    peak: str
    bars: list[Bar]


def _count(number: float | None) -> str:
    return f"{number or 0:,.0f}"


def charts_of(statistics: Statistics) -> list[Chart]:
    total = statistics.total

    def chart(name: str, title: str, note: str, written: Callable[[float | None], str] = _count) -> Chart:
        values = {day: getattr(figures, name) for day, figures in statistics.by_day.items()}
        peak = max(value or 0 for value in values.values())
        slot = 100 / len(values)
        bars = [
            Bar(
                x=slot * (index + 0.12),
                width=slot * 0.76,
                # A day with any at all must not look like a day with none.
                height=max(100 * value / peak, 3) if value else 0,
                label=f"{day:%b} {day.day}: {written(value)}",
            )
            for index, (day, value) in enumerate(values.items())
        ]
        return Chart(name, title, written(getattr(total, name)), note, written(peak) if peak else "", bars)

    return [
        chart("runs", "Runs", f"{total.runs / len(statistics.by_day):,.1f} a day"),
        chart("failures", "Failures", f"{total.failures / (total.runs or 1):.1%} of runs"),
        chart("first_word", "Time to first word", "median", duration),
        chart("tokens", "Tokens", f"{total.input_tokens:,} in, {total.output_tokens:,} out"),
    ]
