"""Figures as text: medians with their spread, tables, and verdicts on targets."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

Figures = dict[str, float]
"""What one run measured."""
Runs = dict[str, list[Figures]]
"""Each contender's repetitions."""


@dataclass(frozen=True)
class Target:
    what: str
    values: Sequence[float]
    """One for each repetition. The verdict is on their median."""
    unit: str
    least: float | None = None
    most: float | None = None

    def row(self) -> list[str]:
        middle = median(self.values)
        goal, met = (
            (f"at least {self.least:,g}", middle >= self.least)
            if self.least is not None
            else (f"at most {self.most:g}", middle <= self.most)
        )
        return [self.what, spread(self.values, self.unit), goal + self.unit, "met" if met else "**missed**"]


@dataclass(frozen=True)
class Report:
    text: str
    targets: list[Target] = field(default_factory=list)


def number(value: float) -> str:
    """Three significant digits, or all of a whole part."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}" if value else "0"


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median, then the lowest and highest."""
    low, high = number(min(values)), number(max(values))
    return number(median(values)) + unit + (f" ({low}–{high})" if low != high else "")


def column(runs: Iterable[Figures], name: str) -> list[float]:
    return [run[name] for run in runs]


def cells(runs: Sequence[Figures], *names: str) -> list[str]:
    return [spread(column(runs, name)) for name in names]


def ratios(above: Iterable[float], below: Iterable[float]) -> list[float]:
    """Repetition by repetition."""
    return [top / bottom for top, bottom in zip(above, below, strict=True)]


def microseconds(runs: Sequence[Figures], name: str = "cpu") -> list[float]:
    """Per event."""
    return [1e6 * run[name] / run["events"] for run in runs]


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])
