"""A figure over several runs."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


def _ratio(ours: float, theirs: float) -> float:
    return ours / theirs if theirs else math.inf


@dataclass(frozen=True)
class Spread:
    """Arithmetic gives the widest range that any pairing of the runs could."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, figures: Sequence[float]) -> "Spread":
        return cls(statistics.median(figures), min(figures), max(figures))

    def spans(self, figure: float) -> bool:
        return self.low <= figure <= self.high

    def __truediv__(self, other: "Spread") -> "Spread":
        ends = [_ratio(ours, theirs) for ours in (self.low, self.high) for theirs in (other.low, other.high)]
        return Spread(_ratio(self.median, other.median), min(ends), max(ends))

    def __sub__(self, other: "Spread") -> "Spread":
        return Spread(self.median - other.median, self.low - other.high, self.high - other.low)

    def __format__(self, style: str) -> str:
        median, low, high = (format(figure, style) for figure in (self.median, self.low, self.high))
        return median if low == high else f"{median} ({low} to {high})"
