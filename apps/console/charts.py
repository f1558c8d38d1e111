"""Bar charts, laid out here and drawn as SVG by a template."""

from collections.abc import Callable
from dataclasses import dataclass

from django.urls import reverse

from apps.console.statistics import Statistics
from formation.admin.display import duration


@dataclass(frozen=True)
class Bar:
    """In per cent of the plot."""

    x: float
    width: float
    height: float
    label: str
    url: str
    """Empty for a day with nothing."""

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
    url: str
    bars: list[Bar]


# What narrows the list of runs to those that a figure counts.
_FILTERS = {
    "failures": {"status": "failed"},
    "good_ratings": {"rating": "up"},
    "bad_ratings": {"rating": "down"},
}


def _count(number: float | None) -> str:
    return f"{number or 0:,.0f}"


def charts_of(statistics: Statistics, *, agent_id: str) -> list[Chart]:
    """`agent_id` is empty for all agents."""
    total = statistics.total
    rated = total.good_ratings + total.bad_ratings

    def runs_url(name: str, period: dict[str, str]) -> str:
        query = ({"agent": agent_id} if agent_id else {}) | period | _FILTERS.get(name, {})
        return reverse("admin:conversations_run_changelist", query=query)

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
                url=runs_url(name, {"from": str(day), "to": str(day)}) if value else "",
            )
            for index, (day, value) in enumerate(values.items())
        ]
        headline, url = written(getattr(total, name)), runs_url(name, {"from": str(min(values))})
        return Chart(name, title, headline, note, written(peak) if peak else "", url, bars)

    return [
        chart("runs", "Runs", f"{total.runs / len(statistics.by_day):,.1f} a day"),
        chart("failures", "Failures", f"{total.failures / (total.runs or 1):.1%} of runs"),
        chart("first_word", "Time to first word", "median", duration),
        chart("tokens", "Tokens", f"{total.input_tokens:,} in, {total.output_tokens:,} out"),
        chart("good_ratings", "Good ratings", f"of {rated:,} rated"),
        chart("bad_ratings", "Bad ratings", f"of {rated:,} rated"),
    ]
