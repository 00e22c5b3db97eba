"""Count the rows of a file that cannot be accepted, and tell the user which and why."""

import logging
from collections.abc import Callable

import numpy as np
import polars as pl

from herdless.errors import InputError
from herdless_models.arrays import Bools

SHOWN = 10
MAX_REFUSED_PERCENT = 5

notices = logging.getLogger("herdless.files")
"""Unless logging is set up, its warnings go to stderr as they are."""


def quoted(text: str, longest: int = 60) -> str:
    """A user's text for a message: short, and with no control characters."""
    return repr(text[:longest]) + ("..." if len(text) > longest else "")


class Refusals:
    """The refused rows of one file. A row is refused once, for the first reason found."""

    def __init__(self, source: str, unit: str, lines: pl.Series) -> None:
        self.source, self._unit, self._lines = source, unit, lines
        self.refused = np.zeros(len(lines), bool)
        self.remedies: list[str] = []
        self._examples: list[tuple[int, str]] = []

    def place(self, row: int) -> str:
        return f"{self._unit} {self._lines[row]}"

    def refuse(self, rows: Bools, reason: Callable[[int], str]) -> None:
        if not rows.any():
            return
        self._examples += [(row, reason(row)) for row in np.flatnonzero(rows & ~self.refused)[:SHOWN].tolist()]
        self.refused |= rows

    def report(self) -> None:
        """Warn of refused rows, or raise if they are too many."""
        count, total = int(self.refused.sum()), len(self.refused)
        if not count:
            return
        details = [f"  {self.place(row)}: {reason}" for row, reason in sorted(self._examples)[:SHOWN]]
        if count > SHOWN:
            details.append(f"  and {count - SHOWN:,} more")
        if 100 * count > MAX_REFUSED_PERCENT * total:
            summary = f"{count:,} of {total:,} rows are refused, which is over {MAX_REFUSED_PERCENT}%:"
            raise InputError("\n".join([summary, *details, *(self.remedies or ["Mend or remove these rows."])]))
        summary = f"{self.source}: skipped {count:,} of {total:,} rows:"
        notices.warning("\n".join([summary, *details, *self.remedies]))
